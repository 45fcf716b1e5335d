//go:build unix

package gitsync

import (
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestThePrivateDirectoryShowsTheHostsState(t *testing.T) {
	t.Parallel()
	const describe = "git for-each-ref; git status --short --branch; git stash list; git reflog"
	f := newSandbox(t, `git tag v1; git switch -qc topic; commit one
		git symbolic-ref refs/remotes/origin/HEAD refs/heads/main
		echo 1 >base; git stash -q; echo 2 >base; git add base
		mkdir .git/info; echo ignored >.git/info/exclude; touch ignored`)
	f.wantSandbox(describe, f.host(describe))
}

func TestThePrivateDirectoryHasNoCredentials(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, `git remote add origin https://me:HIDDEN@example.invalid/r
		git config http.extraHeader HIDDEN; git config pull.rebase true
		GIT_REFLOG_ACTION='pull https://HIDDEN@example.invalid/r' git commit -q --allow-empty -m x`)
	f.wantSandbox(`grep -rl HIDDEN "$GIT_DIR" || true`, "")
	f.wantSandbox("git config remote.origin.url; git config pull.rebase", "https://example.invalid/r\ntrue")
}

func TestSetupShapesThePrivateDirectory(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host(`commit absent; rm absent; touch 'hidden *'
		git config user.email host@example.invalid; git config filter.crypt.clean encrypt`)
	f.start(PrivateDirOptions{
		Identity: Identity{Name: "Chosen"},
		Hidden:   []string{"hidden *"},
		Absent:   []string{"absent"},
	})
	f.wantSandbox("git status --short", "")
	f.wantSandbox("git config user.name; git config user.email", "Chosen\nhost@example.invalid")
	f.wantSandbox("git config filter.crypt.clean; git config filter.crypt.required", "guest filter %f\ntrue")
}

func TestTheSandboxCannotSwitchToABranchOfAnotherWorktree(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "git worktree add -q ../linked")
	f.wantSandbox("git switch linked || git branch --show-current", "main")
}

func TestClonesHaveSeparatePrivateDirectories(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.sandbox("git branch topic")
	clone, err := f.repo.Clone(testrig.TempDir(t))
	testrig.Must(t, err)
	testrig.Equal(t, "the original has changes", f.repo.Private().HasChanges(), true)
	testrig.Equal(t, "the clone has changes", clone.Private().HasChanges(), false)
}

func TestAFrozenPrivateDirectoryRefusesCommits(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	testrig.Must(t, f.repo.Private().Freeze())
	f.wantSandbox("git commit --allow-empty -m x || git log --format=%s", "base")
}

func TestOpenRejectsABadDotGit(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"ln -s ../checkout/.git .git":                           "is a symbolic link",
		"mkdir .git":                                            "is not a repository",
		"echo 'gitdir: ../missing' >.git":                       "does not exist",
		"echo 'gitdir: ../checkout/.git' >.git":                 "belongs to another work tree",
		"git -C ../checkout worktree add ../w; cp ../w/.git ./": "does not list this worktree",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			f := newCheckout(t)
			f.host("mkdir ../other; cd ../other; " + script)
			_, err := Open(t.Context(), filepath.Join(f.top, "../other"), ".", testrig.TempDir(t))
			wantError(t, err, want)
		})
	}
}

func TestHookPathsCoverWhatTheHostsGitRuns(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host(`git config core.hooksPath .husky/_; git config include.path ../shared.cfg
		git config diff.x.textconv 'sh tools/show'`)
	paths := strings.ReplaceAll(strings.Join(f.open().Hooks().Paths(), " "), f.top+"/", "")
	testrig.Equal(t, "paths", paths, ".husky .git/config shared.cfg tools/show")
}

func TestPinsAreCreatedAndRemoved(t *testing.T) {
	t.Parallel()
	const listPinned = "git for-each-ref --sort=subject --format='%(subject)' refs/parallel-cc"
	f := newSandbox(t, "git tag v1; commit one")
	f.repo.Pins().CreateLater(t.Context(), PinPrefix+"late")
	f.repo.PinRefPrefix = PinPrefix + "session"
	f.repo.Pins().Update(t.Context())
	f.wantHost(listPinned, "base\none")
	f.repo.Pins().Remove(t.Context())
	f.wantHost(listPinned, "")
}
