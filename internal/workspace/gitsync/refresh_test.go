//go:build unix

package gitsync

import (
	"errors"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func (f *fixture) newRefresh() *Refresh {
	f.t.Helper()
	refresh, err := f.repo.Private().Refresh(f.t.Context(), nil)
	testrig.Must(f.t, err)
	return refresh
}

func TestASyncCarriesChangesBothWays(t *testing.T) {
	t.Parallel()
	const describe = "git for-each-ref; git status --short --branch; git stash list"
	f := newSandbox(t, "git branch old")
	f.sandbox("commit inside")
	testrig.Must(t, f.repo.Baseline().Advance(f.mustImport()))
	testrig.Equal(t, "has changes after Advance", f.repo.Private().HasChanges(), false)

	f.host("git branch -D old; git switch -qc topic; commit outside; echo x >base; git stash -q; git rm -q inside")
	testrig.Must(t, f.newRefresh().Apply())
	f.wantSandbox(describe, f.host(describe))
	testrig.Equal(t, "has changes after the refresh", f.repo.Private().HasChanges(), false)
	testrig.Equal(t, "a second refresh", f.newRefresh(), nil)
}

func TestARefreshKeepsWhatOnlyTheSandboxChanged(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "git config pull.rebase true")
	f.sandbox("git branch inside; git config merge.ff only")
	f.host("git branch outside; git config pull.rebase false")
	testrig.Must(t, f.newRefresh().Apply())
	f.wantSandbox("git branch --format='%(refname:short)'", "inside\nmain\noutside")
	f.wantSandbox("git config pull.rebase; git config merge.ff", "false\nonly")
}

func TestARefreshDoesNotOverwriteABusySandbox(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"new commit":    "commit inside",
		"staged change": "git rm -q --cached base",
		"moved ref":     "git tag -m inside v1",
		"lock file":     `touch "$GIT_DIR/index.lock"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSandbox(t, "")
			f.host("commit outside; git tag v1")
			refresh := f.newRefresh()
			before := f.sandbox(script + "; git for-each-ref")
			f.repo.Private().ClearOwnLocks()
			if err := refresh.Apply(); !errors.Is(err, ErrBusy) {
				t.Errorf("got %v, want ErrBusy", err)
			}
			f.wantSandbox("git for-each-ref", before)
		})
	}
}
