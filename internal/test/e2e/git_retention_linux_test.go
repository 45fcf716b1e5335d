package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// amendAndPrune is a script that makes the current commit unreachable, and deletes its objects.
const amendAndPrune = "git commit -q --amend --allow-empty -m amended; git reflog expire --expire=now --all; git gc -q --prune=now"

func TestPendingWorkSurvivesAGarbageCollection(t *testing.T) {
	for name, leavePendingWork := range map[string]func(*fixture){
		"not applied": func(f *fixture) { f.runInSandbox(defineCommit+"c inside", "--no-apply") },
		"in conflict": func(f *fixture) {
			_, resume := f.startPaused(defineCommit+"c inside", "true", "--workspace", "copy")
			f.sh("echo mine >inside")
			resume()
			f.sh("rm inside")
			Contains(f, f.sh("git for-each-ref refs/parallel-cc"), "pins")
		},
		"killed": func(f *fixture) {
			j, _ := f.startPaused(defineCommit+"c inside", "sleep 600")
			j.signal(syscall.SIGKILL)
			<-j.done
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(defineCommit + "c base")
			leavePendingWork(f)
			f.sh(amendAndPrune)
			f.cli(0, "sandbox", "apply", string(f.sessions()[0]))
			Equal(t, "pending refs", f.pendingRefSubjects(), "inside")
			f.assertRepoIntact()
		})
	}
}

func TestARunSurvivesAGarbageCollection(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "c packed; git gc -q; c base")
		_, resume := f.startPaused(defineCommit+"c inside", "true")
		f.sh("git reset -q HEAD~; " + amendAndPrune)
		resume()
		Equal(f, "pending refs", f.sh("git log -3 --format=%s --glob=refs/parallel-cc --topo-order"), "inside\nbase\npacked")
		f.assertRepoIntact()
	})
}

// A run normally protects its objects from git gc with hard links. With too many loose objects it uses pin refs
// instead.
func TestARunIsPinnedWhenObjectsAreTooManyToLink(t *testing.T) {
	f := newFixture(t)
	f.sh("mkdir ../many; cd ../many; seq 1100 | split -l1 -a3; ls $PWD/* | git -C ../wt hash-object -w --stdin-paths >/dev/null")
	_, resume := f.startPaused("true", "true")
	f.sh("for _ in $(seq 300); do git for-each-ref refs/parallel-cc/pins | grep -q . && exit; sleep 0.1; done; exit 1")
	resume()
	f.sh("test ! -e ../main/.git/refs/parallel-cc")
	f.assertRepoIntact()
}

func TestCommitsSurviveRemovalOfTheWorktree(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.runInSandbox("git commit -q --allow-empty -m first-round", "--keep", "--name", "k")
		command := f.command("parallel-cc", "sandbox", "exec", "k",
			"--", "sh", "-c", "git commit -q --allow-empty -m inside; echo ready; sleep 600")
		j := f.start(command)
		j.stdout.WaitFor(f, "ready")
		j.signal(syscall.SIGKILL)
		<-j.done
		f.dir = f.root + "/main"
		f.sh("git worktree remove --force ../wt; git branch -qD wt")
		Contains(f, f.cli(0, "sandbox", "kill", "k"), "no longer exists", "saved as a pending ref")
		Equal(f, "pending refs", f.pendingRefSubjects(), "inside")
		f.assertRepoIntact()
	})
}

func TestStagedFilesSurviveRemovalOfTheWorktree(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		j := f.startUntilReady(defineCommit + "c work; echo staged >s; git add s; echo ready; until [ -e /tmp/go ]; do sleep 0.1; done")
		f.dir = f.root + "/main"
		container := f.containers()[0]
		f.sh("mv ../wt ../away; git worktree prune")
		f.docker("exec", container, "touch", "/tmp/go")
		// With the checkout gone, a copied workspace's files cannot be applied, so they stay pending.
		if f.copied {
			j.exits(125)
			Contains(f, f.cli(0, "sandbox", "diff", f.sessions()[0].Short()), "+staged")
		} else {
			j.exits(0)
		}
		Equal(f, "the files of the pending ref",
			f.sh(`git ls-tree --name-only $(git for-each-ref --format='%(refname)' 'refs/parallel-cc/*/staged') | xargs`), "a s sub work")
		Equal(f, "pins", f.sh("git for-each-ref refs/parallel-cc/pins"), "")
	})
}
