//go:build unix

package gitsync

import (
	"path/filepath"
	"testing"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/test/testrig"
)

// pauseRebase returns a checkout after the import of a rebase of topic that stopped at a conflict.
func pauseRebase(t *testing.T, sandboxScript string) (*fixture, ImportResult) {
	t.Helper()
	f := newSandbox(t, "git branch topic; commit base ours; git switch -q topic; commit base theirs")
	f.sandbox(sandboxScript + " || true")
	return f, f.mustImport()
}

func TestAPausedRebaseContinuesInTheNextSandbox(t *testing.T) {
	t.Parallel()
	f, outcome := pauseRebase(t, "git rebase main")
	testrig.Contains(t, userMessages(outcome), "a rebase is unfinished")
	f.wantHost("test ! -e .git/rebase-merge; git status --short", "UU base")

	f.start(PrivateDirOptions{})
	f.sandbox("echo both >base; git add base; GIT_EDITOR=true git rebase --continue")
	f.mustImport()
	f.wantHost("git branch --show-current; git show HEAD:base HEAD~:base; git status --short", "topic\nboth\nours")
	testrig.Equal(t, "the saved rebase remains", fsutil.Exists(f.repo.PausedDir), false)
}

func TestAPausedRebaseIsDroppedWhenTheHostMovesOn(t *testing.T) {
	t.Parallel()
	f, _ := pauseRebase(t, "git rebase main")
	f.host("git checkout -qf main")
	f.start(PrivateDirOptions{})
	f.sandbox(`test ! -e "$GIT_DIR/rebase-merge"`)
	testrig.Equal(t, "the saved rebase remains", fsutil.Exists(f.repo.PausedDir), false)
}

func TestTheAutostashOfAPausedRebaseIsKept(t *testing.T) {
	t.Parallel()
	f, outcome := pauseRebase(t, "echo dirty >base; git rebase --autostash main")
	testrig.Equal(t, "pending refs", pendingNames(outcome), "autostash")
	f.wantHost("git show refs/parallel-cc/run1/autostash:base", "dirty")
}

func TestAnotherWorktreeCannotMoveTheBranchOfAPausedRebase(t *testing.T) {
	t.Parallel()
	f, _ := pauseRebase(t, "git rebase main")
	f.host("git worktree add -q ../linked")
	f.top = filepath.Join(f.top, "../linked")
	f.start(PrivateDirOptions{})
	f.sandbox("git branch -f topic main")
	outcome := f.mustImport()
	testrig.Equal(t, "pending refs", pendingNames(outcome), "heads/topic")
	testrig.Contains(t, userMessages(outcome), "topic is being rebased in")
}

func TestGitIsReadOnlyDuringARebaseOnTheHost(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "commit one; git rebase --exec false HEAD~ || true")
	testrig.Equal(t, "reason", f.repo.ReadOnlyReason, "a rebase is in progress")
	f.sandbox("git branch topic")
	testrig.Equal(t, "has changes to import", f.repo.Private().HasChanges(), false)
}
