package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// With --container, a run uses a container that the user started, and must leave no file or process in it.
func TestRunInAnExistingContainer(t *testing.T) {
	f := newFixture(t)
	for _, flags := range [][]string{{"--user", "4321"}, {"--read-only", "--tmpfs", "/tmp:exec"}} {
		runArgs := append([]string{"run", "--detach", "--network", "none", "--workdir", "/etc", "--env", "OWN=yes"}, flags...)
		name := f.docker(append(runArgs, Image, "sleep", "600")...)
		t.Cleanup(func() { f.docker("rm", "--force", name) })
		awaitNoTrace := func() {
			t.Helper()
			Eventually(t, "the guest to go", func() bool { return f.docker("exec", name, "sh", "-c", "ls -A /tmp; pidof sleep") == "1" })
		}
		j := f.start(f.sandboxCommand("echo $OWN $PWD; ls -d /workspace 2>/dev/null; sleep 600 & exit 3", "--container", name)).exits(3)
		Equal(t, "stdout", j.stdout.String(), "yes /etc\n")
		Contains(t, j.stderr.String(), "hardening", "do not apply")
		awaitNoTrace()

		f.runInSandbox(defineCommit+"c f-$$-$RANDOM; git status --short", "--container", name, "--workspace", "copy")
		awaitNoTrace()
		j = f.startUntilReady(defineCommit+"c killed $(cat /proc/uptime | tr -d ' '); echo ready; sleep 600",
			"--container", name, "--workspace", "copy")
		j.signal(syscall.SIGKILL)
		j.exits(-1)
		Contains(t, f.cli(0, "sandbox", "prune"), "recovered")
		awaitNoTrace()

		Contains(t, f.cli(125, "sandbox-run", "--container", name, "--user", "ghost", "true"), "no user or group ghost")
		f.runDetached("echo ready; sleep 600", "--container", name)
		f.awaitLog("ready")
		Equal(t, "the state", f.status().State, "running")
		Contains(t, f.cli(1, "sandbox", "hibernate", "--pause", "box"), "does not manage")
		f.killAndCheck()
		awaitNoTrace()
	}
	Equal(t, "the commits", f.sh("git rev-list --count HEAD; git status --short"), "6")
	Contains(t, f.cli(125, "sandbox-run", "--container", "absent", "true"), "the container absent does not exist")
	Contains(t, f.cli(125, "sandbox-run", "--container", "any", "--memory", "1g", "true"), "--memory cannot be used with --container")
	f.assertRepoIntact()
}
