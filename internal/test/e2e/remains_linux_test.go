package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestPruneRemovesHalfWrittenFiles(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("touch ~/.cache/.tmp-mine")
	f.sh(`cd ~/.parallel-cc; for dir in . caches caches/*/ guests providers/docker/{images,support/*}; do touch $dir/.tmp-1; done`)
	f.cli(0, "sandbox", "prune")
	Equal(t, "temporary files", f.sh(`find ~/.parallel-cc -name '.tmp-*' -printf '%f '`), ".tmp-mine")
}

func TestAPackThatFailsLeavesNothingInTheRepository(t *testing.T) {
	f := newFixture(t)
	// Git stops at the malformed commit, as it would at a full disk.
	f.start(f.sandboxCommand(`git update-ref refs/heads/bad $(printf 'tree %s\nauthor x\ncommitter x\n\nx\n' $(git write-tree) |
		git hash-object -w -t commit --literally --stdin)`)).exits(125)
	Equal(t, "temporary files", f.sh(`find ../main/.git/objects -name 'tmp_*'`), "")
}
