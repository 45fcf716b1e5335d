package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// mountSmallDisk mounts a 4 MiB file system at dir, which only the fixture's commands see. It returns a function that
// enlarges the file system.
func (f *fixture) mountSmallDisk(dir string) (enlarge func()) {
	f.Helper()
	RequireRoot(f)
	holder := f.start(exec.Command("unshare",
		"--mount", "sh", "-ec", `mkdir -p "$0"; mount -t tmpfs -o size=4m,mode=700 tmpfs "$0"; echo ready; exec sleep 600`, dir))
	holder.stdout.WaitFor(f, "ready")
	f.prefix = []string{"nsenter", "--mount", "--target", fmt.Sprint(holder.Process.Pid), "env", "--chdir", f.dir}
	return func() { f.sh(`mount -o remount,size=64m "$1"`, dir) }
}

// writeTooMuch is a script that edits one file, and writes another that does not fit on the small disk.
const writeTooMuch = "echo edit >>a; head -c 12000000 /dev/urandom >sub/big"

func TestChangesLargerThanTheStateDirectoryAreFetchedLater(t *testing.T) {
	f := newCopyFixture(t)
	enlarge := f.mountSmallDisk(f.store().Path + "/sessions")
	const largeFiles = "find ~/.parallel-cc/sessions -size +1024k -name '*.data'"
	output := f.start(f.sandboxCommand(writeTooMuch, "--name", "big")).exits(125).stderr.String()
	Contains(t, output, "no space left", "state directory", "sandbox apply")
	Equal(t, "left in the state directory", f.sh(largeFiles), "")
	Contains(t, f.cli(1, "sandbox", "apply", "big"), "state directory")
	f.cli(0, "sandbox", "download", "big", "--output", "../downloaded")

	f.cli(0, "sandbox-run", "--keep", "--name", "box", "--repo", "../wt2")
	Contains(t, f.startExec(writeTooMuch).exits(125).stderr.String(), "no space left", "state directory")
	Equal(t, "left by a kept sandbox", f.sh(largeFiles), "")

	enlarge()
	f.cli(0, "sandbox", "apply", "big")
	f.cli(0, "sandbox", "kill", "box")
	Equal(t, "on the host", f.sh("cmp sub/big ../downloaded/sub/big; wc -c <../wt2/sub/big; ls ~/.parallel-cc/sessions"), "12000000")
	f.assertNoLeftovers()
}

func TestChangesLargerThanTheCheckoutsDiskAreAppliedLater(t *testing.T) {
	f := newCopyFixture(t)
	enlarge := f.mountSmallDisk(f.dir + "/sub")
	f.sh("echo old >sub/big; ln sub/big sub/link")
	Contains(t, f.start(f.sandboxCommand(writeTooMuch, "--name", "big")).exits(125).stderr.String(),
		"no space left", "free some space", "sandbox apply")
	Equal(t, "the checkout", f.sh("ls -A sub | xargs; cat sub/big"), "big link\nold")

	f.cli(0, "sandbox-run", "--keep", "--name", "box")
	Contains(t, f.startExec("echo first >early; head -c 12000000 /dev/urandom >sub/other").exits(125).stderr.String(), "no space left")
	f.startExec("echo second >early").exits(125)

	enlarge()
	f.cli(0, "sandbox", "kill", "box")
	f.cli(0, "sandbox", "apply", "big")
	Equal(t, "on the host", f.sh("cat a early; wc -c <sub/link; wc -c <sub/other"), "one\nedit\nsecond\n12000000\n12000000")
	f.assertNoLeftovers()
}
