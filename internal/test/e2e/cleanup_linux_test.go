package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestPruneRemovesTheFilesOfAKilledPoolWorker(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("true", "--warm", "10m")
	spare := f.awaitWarmSandbox()
	f.cli(0, "sandbox", "prune")
	Equal(t, "the files of a live spare", f.sh("ls ~/.parallel-cc/spares | wc -l"), "2")

	Must(t, syscall.Kill(f.store().Read(f.sessions()[0]).PID, syscall.SIGKILL))
	Eventually(t, "the end of the spare "+spare, func() bool { return !f.store().Alive(f.sessions()[0]) })
	f.cli(0, "sandbox", "prune")
	Equal(t, "the files of a killed spare", f.sh("ls -A ~/.parallel-cc/spares"), "")
	f.assertNoLeftovers()
}

func TestHalfWrittenResultsOfAKilledBatchAreRemoved(t *testing.T) {
	for name, next := range map[string][]string{
		"prune":  {"sandbox", "prune"},
		"resume": {"sandbox-run", "--multi", "--exec", "--resume", "--task", "true"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			j := f.startBatch("--task", "echo ready; sleep 600")
			j.stdout.Await(t, "ready")
			// What a kill in the middle of each kind of write leaves, and two files of the user's.
			f.sh(`cd parallel-results; mkdir -p task-1/changed-files/sub
				touch .tmp-1 task-1/.tmp-2 task-1/changed-files/sub/.parallel-cc-0123456789abcdef .tmp-notes task-1/changed-files/.tmp-3`)
			const hidden = `find parallel-results -name '.*' ! -name .gitignore -printf '%f\n' | LC_ALL=C sort | xargs`
			f.cli(0, "sandbox", "prune")
			Equal(t, "while the batch runs", f.sh(hidden), ".parallel-cc-0123456789abcdef .tmp-1 .tmp-2 .tmp-3 .tmp-notes")

			j.signal(syscall.SIGKILL)
			<-j.done
			f.cli(0, next...)
			Equal(t, "after its kill", f.sh(hidden), ".tmp-3 .tmp-notes")
			f.cli(0, "sandbox", "prune")
			f.assertNoLeftovers()
		})
	}
}

func TestPruneRemovesHalfWrittenFiles(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("touch ~/.cache/.tmp-mine")
	f.sh(`cd ~/.parallel-cc; for dir in . caches caches/*/ guests providers/docker/{images,support/*}; do touch $dir/.tmp-1; done`)
	f.cli(0, "sandbox", "prune")
	Equal(t, "temporary files", f.sh(`find ~/.parallel-cc -name '.tmp-*' -printf '%f '`), ".tmp-mine")
}

func TestAFailedImportLeavesNoTemporaryFiles(t *testing.T) {
	f := newFixture(t)
	// Git stops at the malformed commit, as it would at a full disk.
	f.start(f.sandboxCommand(`git update-ref refs/heads/bad $(printf 'tree %s\nauthor x\ncommitter x\n\nx\n' $(git write-tree) |
		git hash-object -w -t commit --literally --stdin)`)).exits(125)
	Equal(t, "temporary files", f.sh(`find ../main/.git/objects -name 'tmp_*'`), "")
}
