package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAllowlistUpdateReachesAForegroundRun(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.resolverFakeInternet()
		database := StartServer(f, RespondWith("database\n"))
		j, resume := f.allowlistStartPaused(`! busybox wget -qO- http://late.test/ 2>/dev/null; busybox httpd -p 127.0.0.1:7000`,
			`busybox wget -qO- http://late.test/ http://localhost:5432/; ! busybox wget -qO- http://rejected.test/ 2>/dev/null
			! busybox wget -qO- http://configured.test/ 2>/dev/null`)

		Contains(f, f.cli(1, "sandbox", "update", "box", "--allow-host", "rejected.test,localhost:7000"),
			"cannot forward localhost:7000", "address already in use")
		Contains(f, f.cli(1, "sandbox", "update", "box", "--allow-host", "https://late.test"), "--allow-host: ", "not URLs")
		f.setenv("PARALLEL_CC_ALLOW_HOSTS=configured.test")
		Contains(f, f.cli(0, "sandbox", "update", "box", "--allow-host", "late.test", "--allow-host", "localhost:5432="+portOf(database.Address())),
			"allowed box to reach late.test")
		resume()
		Equal(f, "the output", j.stdout.String(), "ready\nlate.test\ndatabase\n")
		f.assertNoLeftovers()
	})
}

// allowlistStartPaused is startPaused for a run named box on the configured provider.
func (f *fixture) allowlistStartPaused(before, after string) (j *job, resume func()) {
	f.Helper()
	command := f.command("parallel-cc", "sandbox-run", "--name", "box", "--", "sh", "-ec",
		before+"; echo ready; read -r line || true; "+after)
	r, w := pipe(f.T)
	command.Stdin = r
	j = f.start(command)
	j.stdout.WaitFor(f, "ready")
	return j, func() {
		f.Helper()
		Must(f, w.Close())
		j.exits(0)
	}
}

func TestAllowlistUpdateReachesRunningAndLaterExecs(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	f.createKept()
	const script = "echo ready; until [ -e /tmp/go ]; do sleep 0.05; done; wget -qO- http://late.test:443/"
	withoutProxy := f.startExec(script)
	withProxy := f.startExec(script, "--allow-host", "other.test")
	withoutProxy.stdout.WaitFor(t, "ready")
	withProxy.stdout.WaitFor(t, "ready")

	Contains(t, f.cli(0, "sandbox", "update", "box", "--json", "--allow-host", "late.test"), `"addedHosts"`)
	f.docker("exec", f.containers()[0], "touch", "/tmp/go")
	for _, j := range []*job{withoutProxy, withProxy} {
		Equal(t, "a running exec's output", j.exits(0).stdout.String(), "ready\nlate.test:443\n")
	}
	f.cli(0, "sandbox", "hibernate", "box")
	f.cli(0, "sandbox", "update", "box", "--allow-host", "later.test")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "a later exec's output", f.exec(`[ "$HTTPS_PROXY" ]; wget -qO- http://late.test:443/ http://later.test:443/`),
		"late.test:443\nlater.test:443")
	f.killAndCheck()
}

const allowlistRetryLoop = "until wget -qO- http://late.test/ 2>/dev/null; do sleep 0.1; done"

func TestAllowlistUpdateIsSuggestedToADetachedRun(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	f.runDetached(allowlistRetryLoop + "; echo reached")
	f.awaitLog("`parallel-cc sandbox update")
	f.sh(strings.Split(f.cli(0, "sandbox", "logs", "box"), "`")[1])
	f.awaitLog("reached")
	Eventually(t, "the run to end", func() bool { return len(f.sessions()) == 0 })
	Contains(t, f.cli(1, "sandbox", "update", "box", "--allow-host", "late.test"), "is not running")
}

func TestAllowlistUpdateReachesATaskOfABatch(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	j := f.startBatch("--task", allowlistRetryLoop)
	j.stderr.WaitFor(t, "--allow-host late.test")
	for _, id := range f.sessions() {
		if f.store().Session(id).ReadRecord().IsBatch() {
			Contains(t, f.cli(1, "sandbox", "update", string(id), "--allow-host", "late.test"), "is a batch")
		}
	}
	f.cli(0, "sandbox", "update", strings.TrimSpace(f.docker("ps", f.ownerFilter(), "--format", `{{.Label "parallel-cc.session"}}`)),
		"--allow-host", "late.test")
	j.exits(0)
}

// The first release's guest has no resolver, so the proxy alone must serve the added host.
func TestAllowlistUpdateInASandboxOfTheFirstRelease(t *testing.T) {
	f := newFixture(t)
	f.resolverFakeInternet()
	f.withProgram(BuildRelease(t, firstRelease)).createKept()
	Equal(t, "a plain command", f.exec("echo ran"), "ran")
	f.cli(0, "sandbox", "update", "box", "--allow-host", "late.test")
	Equal(t, "through the proxy", f.exec("wget -qO- http://late.test:443/"), "late.test:443")
}
