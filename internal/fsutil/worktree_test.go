//go:build unix

package fsutil_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

func TestRepositoryOfNeedsTheRepositoryToNameTheWorktree(t *testing.T) {
	t.Parallel()
	root, err := fsutil.Resolve(t.TempDir())
	Must(t, err)
	script := exec.Command("sh", "-euc", `
		git init -q main; git -C main -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m first
		git -C main worktree add -q ../linked; git -C main worktree add -q ../relative; git -C main worktree add -q inner
		echo 'gitdir: ../main/.git/worktrees/relative' >relative/.git
		echo ../../../../relative/.git >main/.git/worktrees/relative/gitdir
		git clone -q --bare main bare.git; git -C bare.git worktree add -q ../of-bare
		mkdir plain copied symlinked direct pipe
		cp linked/.git copied/.git; ln -s ../linked/.git symlinked/.git; echo "gitdir: $PWD/main/.git" >direct/.git; mkfifo pipe/.git
		# These two have a git directory of their own making, which claims to belong to the main repository.
		mkdir -p forged/worktrees/a main/worktrees/a main/sub main/objects main/refs; touch main/HEAD
		echo "gitdir: $PWD/forged/worktrees/a" >forged/.git; echo $PWD/forged/.git >forged/worktrees/a/gitdir
		echo $PWD/main/.git >forged/worktrees/a/commondir
		echo "gitdir: $PWD/main/worktrees/a" >main/sub/.git; echo $PWD/main/sub/.git >main/worktrees/a/gitdir`)
	script.Dir = root
	script.Env = append(script.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	Output(t, script)
	for checkout, want := range map[string]string{
		"main": "main", "linked": "main", "relative": "main", "main/inner": "main", "of-bare": "bare.git",
		"plain": "plain", "copied": "copied", "symlinked": "symlinked", "direct": "direct", "pipe": "pipe",
		"forged": "forged", "main/sub": "main/sub",
	} {
		Equal(t, checkout, fsutil.RepositoryOf(filepath.Join(root, checkout)), filepath.Join(root, want))
	}
}
