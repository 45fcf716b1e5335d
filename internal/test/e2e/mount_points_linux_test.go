package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// An engine creates a missing mount point as root, and leaves it behind. These tests delete the host paths under a
// stopped sandbox's mounts, and check that none of them comes back.

func TestResumeLeavesNoStubForADeletedHiddenPath(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		const listFiles = "find . -mindepth 1 | sort"
		before := f.sh(listFiles)
		f.sh("mkdir -p keys deep/er; for file in .env keys/key deep/er/token; do echo secret >$file; done")
		f.createKept("--hide", ".env", "--hide", "keys/", "--hide", "deep/er/token")
		f.cli(0, "sandbox", "hibernate", "box")
		f.sh("rm -r .env keys deep")

		// The second resume finds the paths as the first has left them.
		for range 2 {
			f.cli(0, "sandbox", "resume", "box")
			Equal(f, "the checkout after a resume", f.sh(listFiles), before)
			Equal(f, "the sandbox's view", f.exec(listFiles), before)
			f.cli(0, "sandbox", "hibernate", "box")
		}
		f.killAndCheck()
		Equal(f, "the checkout at the end", f.sh(listFiles), before)
	})
}

func TestResumeLeavesNoStubUnderAUsersMount(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh("mkdir ../data data; echo shared >../data/file")
		f.createKept("--mount", f.root+"/data:/workspace/data")
		f.cli(0, "sandbox", "hibernate", "box")
		f.sh("rmdir data")
		f.cli(0, "sandbox", "resume", "box")
		Equal(f, "the checkout", f.sh("ls"), "a\nsub")
		f.killAndCheck()
	})
}
