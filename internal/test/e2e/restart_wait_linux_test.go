package e2e

import (
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// restartServer is a script that counts its starts, and serves a page with that number, its variable and its argument.
// It opens its port late, so that a request which does not wait fails.
const restartServer = `echo >>~/starts; mkdir -p /tmp/www
	echo "$(wc -l <~/starts) $API_TOKEN ${PWD##*/} argument-s3cret" >/tmp/www/index.html
	sleep 0.5; exec busybox httpd -f -p 8000 -h /tmp/www`

func TestRestartRunsADetachedServerAgain(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		started := f.runDetached(restartServer,
			"--publish", "0:8000", "--wait-port", "8000", "--workdir", "sub", "-e", "API_TOKEN=variable-s3cret")
		url := started.Ports[0].URL
		const page = " variable-s3cret sub argument-s3cret"
		Equal(f, "the page", httpGet(url), "1"+page)

		f.cli(0, "sandbox", "restart", "box", "--wait-port", "8000")
		Equal(f, "the page after a restart", httpGet(url), "2"+page)
		Equal(f, "the status", f.status().Status, "RUNNING")

		f.cli(0, "sandbox", "hibernate", "box")
		Contains(f, f.cli(143, "sandbox", "wait", "box"), "hibernated")
		Equal(f, "the URL", f.cliReport("sandbox", "restart", "--json", "box", "--wait-port", "8000").Ports[0].URL, url)
		Equal(f, "the page after a hibernation", httpGet(url), "3"+page)
		Equal(f, "the session's files with a secret",
			f.sh("grep -rl s3cret ~/.parallel-cc/sessions ~/.parallel-cc/logs || true"), "")
		Equal(f, "the sandbox's files with the arguments", f.exec("grep -rl argument-s3cret ~/.parallel-cc || true"), "")

		// A server is not stopped if it cannot be started again.
		f.exec("echo >>~/.parallel-cc/restart")
		Contains(f, f.cli(1, "sandbox", "restart", "box"), "deleted or changed", "--detach")
		Equal(f, "the page after a refusal", httpGet(url), "3"+page)

		waiting := f.start(f.command("parallel-cc", "sandbox", "wait", "box"))
		Contains(f, f.cli(124, "sandbox", "wait", "box", "--timeout", "1s"), "still running")
		Contains(f, f.cli(1, "sandbox", "rm", "box"), "is running", "rm -f")
		f.cli(0, "sandbox", "rm", "-f", "box")
		waiting.exits(143)
		Equal(f, "the page of a removed sandbox", httpGet(url), "")
	})
}

func TestRestartAndWaitForADetachedExec(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	Contains(t, f.cli(1, "sandbox", "restart", "box"), "no command to restart", "--detach")
	f.sh("parallel-cc sandbox exec box --detach -- cat /dev/fd/3 3</dev/null; parallel-cc sandbox wait box")
	Contains(t, f.cli(1, "sandbox", "restart", "box"), "no command to restart", "descriptor")
	f.startExec("echo earlier; sleep 0.5; exit 6", "--detach").exits(0)
	f.cli(6, "sandbox", "wait", "box")
	Contains(t, f.startExec("exit 5", "--detach", "--wait-port", "8001").exits(5).stderr.String(), "it printed nothing")

	// A server that puts itself in the background counts as ready.
	f.startExec("httpd -p 8001", "--detach", "--wait-port", "8001").exits(0)
	f.startExec(restartServer, "--detach", "--wait-port", "8000", "-e", "API_TOKEN=own-value").exits(0)
	url := strings.TrimSpace(f.cli(0, "sandbox", "port", "--detach", "box", "0:8000"))
	f.cli(0, "sandbox", "stop", "box")
	Equal(t, "what runs", f.cli(0, "ps", "-q"), "")
	f.cli(0, "sandbox", "start", "box")
	Eventually(t, "the server", func() bool { return httpGet(url) == "2 own-value workspace argument-s3cret" })
	Equal(t, "what runs", f.cli(0, "ps", "-q"), f.cliReport("sandbox", "inspect", "box").SessionID+"\n")

	screen := f.onTerminal(f.command("parallel-cc", "sandbox", "list"))
	screen.expect("PORTS")
	screen.expect(url[strings.LastIndex(url, ":")+1:] + ":8000")
	Equal(t, "a piped list has ports", strings.Contains(f.cli(0, "sandbox", "list"), "PORTS"), false)
	f.killAndCheck()
}

func TestARestartRepeatsTheCommandExactlyAndOnce(t *testing.T) {
	f := newFixture(t)
	// The command holds up the first restart until the test lets it end.
	f.runDetached(`trap 'touch stopping; until [ -e go ]; do sleep 0.05; done; exit' TERM
		test -t 1 && echo "started [${MAKEFLAGS-}]"; httpd -p 8000; while :; do sleep 0.05; done`,
		"--tty", "always", "--wait-port", "8000")
	first := f.start(f.command("env", "MAKEFLAGS=k", "parallel-cc", "sandbox", "restart", "box", "--wait-port", "8000"))
	f.sh("until [ -e stopping ]; do sleep 0.05; done")
	Contains(t, f.cli(1, "sandbox", "restart", "box"), "already being restarted")
	f.sh("touch go")
	first.exits(0)
	log := func() string { return f.cli(0, "sandbox", "logs", "box") }
	Eventually(t, "the second start", func() bool { return strings.Count(log(), "started []") == 2 })
	Contains(t, log(), "stopped for a restart")
}

func TestWaitPortFailsWithTheEndOfTheLog(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	run := func(code int, script string, flags ...string) string {
		j := f.startRun(script, append([]string{"--detach", "--wait-port", "8000"}, flags...)...).exits(code)
		Equal(t, "stdout", j.stdout.String(), "")
		return j.stderr.String()
	}
	stderr := run(4, `seq 100; echo "bad $API_TOKEN"; exit 4`, "-e", "API_TOKEN=s3cret-value")
	Contains(t, stderr, "exited with 4 before port 8000", "100\n", "bad ")
	Equal(t, "the secret is shown", strings.Contains(stderr, "s3cret-value"), false)
	Contains(t, run(124, "echo work >work; sleep 600", "--wait-timeout", "2s"), "port 8000 accepted no connection within 2s")
	f.assertNoLeftovers()

	// The run must not go on forwarding the port, because the user would wait for it forever.
	Contains(t, run(125, "true", "--keep", "--publish", "0:8000"), "exited with 0 before port 8000")
}

func TestWaitReturnsTheExitCodeOnceTheChangesAreApplied(t *testing.T) {
	f := newCopyFixture(t)
	f.killAllOnCleanup()
	f.startRun("sleep 1; echo done >result", "--detach", "--name", "good").exits(0)
	f.startRun("exit 7", "--detach", "--name", "bad").exits(0)
	Contains(t, f.cli(7, "sandbox", "wait", "--json", "good", "bad"), `"name":"good","exitCode":0`, `"name":"bad","exitCode":7`)
	Equal(t, "the result", Read(t, f.dir+"/result"), "done\n")
	Equal(t, "the output for a run that has finished", f.cli(0, "sandbox", "wait", "good"), "")

	Must(t, syscall.Kill(f.runDetached("sleep 600").PID, syscall.SIGKILL))
	Contains(t, f.cli(125, "sandbox", "wait", "box"), "exit code is not known")
}

func TestKillAllLosesNoWork(t *testing.T) {
	f := newCopyFixture(t)
	f.killAllOnCleanup()
	f.startRun("echo finished", "--detach", "--name", "finished").exits(0)
	f.cli(0, "sandbox", "wait", "finished")
	f.startRun("echo work >held", "--keep", "--no-apply", "--name", "held").exits(0)
	f.cli(0, "sandbox-run", "--keep", "--name", "elsewhere", "--repo", f.root+"/wt2")
	foreground := f.startWithPendingCommit()

	f.cli(0, "sandbox", "kill", "--all", "--repo", ".")
	foreground.exits(143)
	Equal(t, "the commit", f.sh("git log -1 --format=%s; ls held 2>/dev/null || true"), "work")
	Equal(t, "the other checkout's sandbox", f.cliReport("sandbox", "status", "--json", "elsewhere").State, "running")

	output := f.cli(0, "sandbox", "kill", "--all")
	Contains(t, output, "killed elsewhere")
	Equal(t, "the pending run is mentioned", strings.Contains(output, "held"), false)
	Equal(t, "the log", f.cli(0, "logs", "--tail", "1", "finished"), "finished\n")
	f.cli(0, "sandbox", "apply", "held")
	Equal(t, "the pending change", Read(t, f.dir+"/held"), "work\n")
	f.assertNoLeftovers()
}
