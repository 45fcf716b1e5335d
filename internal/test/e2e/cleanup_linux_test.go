package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestPruneRemovesTheFilesOfAKilledPoolWorker(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("true", "--warm", "10m")
	warmID := f.awaitWarmSandbox()
	f.cli(0, "sandbox", "prune")
	Equal(t, "the files of a live pool worker", f.sh("ls ~/.parallel-cc/spares | wc -l"), "2")

	Must(t, syscall.Kill(f.store().Session(f.sessions()[0]).ReadRecord().PID, syscall.SIGKILL))
	Eventually(t, "the end of the pool worker of "+warmID, func() bool { return !f.store().Session(f.sessions()[0]).Alive() })
	f.cli(0, "sandbox", "prune")
	Equal(t, "the files of a killed pool worker", f.sh("ls -A ~/.parallel-cc/spares"), "")
	f.assertNoLeftovers()
}

func TestHalfWrittenResultsOfAKilledBatchAreRemoved(t *testing.T) {
	for name, nextCommand := range map[string][]string{
		"prune":  {"sandbox", "prune"},
		"resume": {"sandbox-run", "--multi", "--exec", "--resume", "--task", "true"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			j := f.startBatch("--task", "echo ready; sleep 600")
			j.stdout.WaitFor(t, "ready")
			// The first three files are what a kill leaves in the middle of each kind of write. The last two are the
			// user's.
			f.sh(`cd parallel-results; mkdir -p task-1/changed-files/sub
				touch .tmp-1 task-1/.tmp-2 task-1/changed-files/sub/.parallel-cc-0123456789abcdef .tmp-notes task-1/changed-files/.tmp-3`)
			const listDotFiles = `find parallel-results -name '.*' ! -name .gitignore -printf '%f\n' | LC_ALL=C sort | xargs`
			f.cli(0, "sandbox", "prune")
			Equal(t, "while the batch runs", f.sh(listDotFiles), ".parallel-cc-0123456789abcdef .tmp-1 .tmp-2 .tmp-3 .tmp-notes")

			j.signal(syscall.SIGKILL)
			<-j.done
			f.cli(0, nextCommand...)
			Equal(t, "after the batch is killed", f.sh(listDotFiles), ".tmp-3 .tmp-notes")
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
	// Git stops at the malformed commit, as it would if the disk were full.
	f.start(f.sandboxCommand(`git update-ref refs/heads/bad $(printf 'tree %s\nauthor x\ncommitter x\n\nx\n' $(git write-tree) |
		git hash-object -w -t commit --literally --stdin)`)).exits(125)
	Equal(t, "temporary files", f.sh(`find ../main/.git/objects -name 'tmp_*'`), "")
}
