//go:build unix

package gitsync

import (
	"path/filepath"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// These tests are not parallel, because they set the variables that git gives a hook.

func TestOnlyThisRepositorysIndexIsTakenFromTheEnvironment(t *testing.T) {
	f := newCheckout(t)
	f.host("git init -q ../other; touch .git/next-index-1.lock ../other/.git/index.lock planted")
	repo := f.open()
	parent := filepath.Dir(f.top)
	for given, want := range map[string]string{
		".git/next-index-1.lock":          "checkout/.git/next-index-1.lock",
		parent + "/scratch":               "scratch",
		".git/index.lock":                 "checkout/.git/index", // Its git has ended.
		parent + "/other/.git/index.lock": "checkout/.git/index",
		"planted":                         "checkout/.git/index",
	} {
		t.Setenv(indexFileVariable, given)
		testrig.Equal(t, given, repo.Index().path(), filepath.Join(parent, want))
	}
}

func TestASandboxThatARebaseStartedCannotChangeItsSteps(t *testing.T) {
	f := newCheckout(t)
	f.host("commit one; commit two; git rebase -q --exec 'false HIDDEN' HEAD~2 || true")
	t.Setenv("GIT_PREFIX", "")
	f.start(PrivateDirOptions{})
	f.wantSandbox(`grep -r HIDDEN "$GIT_DIR/rebase-merge" || git status | grep -c 'rebase in progress'`, "1")
	steps := f.host("cat .git/rebase-merge/git-rebase-todo")

	f.sandbox(`echo 'exec planted' >>"$GIT_DIR/rebase-merge/git-rebase-todo"; commit three`)
	testrig.Equal(t, "pending refs", pendingNames(f.mustImport()), "HEAD")
	f.wantHost("git log -1 --format=%s; cat .git/rebase-merge/git-rebase-todo; test ! -e ../paused", "one\n"+steps)
}

func TestAMessageIsImportedOnlyIntoTheHookThatGaveIt(t *testing.T) {
	f := newSandbox(t, "")
	f.sandbox("commit one")
	f.mustImport()
	f.wantHost("cat .git/COMMIT_EDITMSG", "base")

	t.Setenv("GIT_PREFIX", "")
	f.start(PrivateDirOptions{})
	f.sandbox(`echo sandbox >"$GIT_DIR/COMMIT_EDITMSG"`)
	f.host("echo host >.git/COMMIT_EDITMSG")
	testrig.Contains(t, userMessages(f.mustImport()), "COMMIT_EDITMSG were not synced")
	f.wantHost("cat .git/COMMIT_EDITMSG", "host")
}
