package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAKeptSandboxHasItsFilesVariablesAndDaemons(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.killAllOnCleanup()
		f.setenv("API_TOKEN=dummy-token-value")
		first := f.start(f.sandboxCommand("echo home >~/h; echo tmp >/tmp/t; echo $API_TOKEN; sleep 600 & exit 3",
			"--no-cleanup", "--name", "box", "-e", "API_TOKEN", "-e", "LANG=mine")).exits(3)
		Contains(f, first.stderr.String(), "sandbox exec box")
		// Every run sweeps leftovers. Neither that sweep nor a prune may remove the kept sandbox.
		f.runInSandbox("true")
		f.cli(0, "sandbox", "prune")
		f.setenv("LANG=C", "API_TOKEN=other")
		Equal(f, "in the sandbox", f.exec("cat ~/h /tmp/t; echo $API_TOKEN $LANG $MORE; pidof sleep | wc -w", "-e", "MORE=more"),
			"home\ntmp\ndummy-token-value mine more\n1")
		Equal(f, "in a subdirectory", f.sh("cd sub; parallel-cc sandbox-exec BOX pwd; cd /; parallel-cc sandbox exec box pwd"),
			"/workspace/sub\n/workspace")
		Equal(f, "the log", f.cli(0, "sandbox", "logs", "box"), "********\n")
		Equal(f, "the token in the state directory", f.sh("grep -rl dummy-token ~/.parallel-cc || true"), "")
		Equal(f, "the token in the engine", strings.Contains(f.docker("inspect", f.containers()[0]), "dummy-token"), false)
		s := f.status()
		Equal(f, "the status", fmt.Sprint(s.State, s.Status, s.ExitCode, s.Health.IsHealthy, s.Usage.Memory > 0),
			fmt.Sprint("running", "FAILED", 3, true, true))
		Contains(f, f.cli(125, "sandbox-run", "--name", "Box", "true"), "is already in use", "sandbox kill box")
		f.killAndCheck()
	})
}

func TestExecHandlesStreamsSignalsAndTerminalsLikeARun(t *testing.T) {
	f := newFixture(t)
	f.createKept("--memory", "64m")
	Equal(t, "streams",
		f.sh(`printf 'a\0b' | parallel-cc sandbox exec box sh -c 'wc -c; echo e >&2; exit 7' 2>err || echo $?; cat err; `+
			`parallel-cc sandbox exec box yes | head -1; echo ${PIPESTATUS[0]}`), "3\n7\ne\ny\n141")
	f.cli(127, "sandbox", "exec", "box", "absent")
	f.cli(124, "sandbox", "exec", "box", "--timeout", "1s", "sleep", "600")
	Contains(t, f.cli(137, "sandbox", "exec", "box", "tail", "/dev/zero"), "limit of 64MiB")

	const tree = "(setsid sleep 601 &); echo ready; sleep 601"
	bystander := f.startExec("echo ready; until [ -e /tmp/go ]; do sleep 0.1; done")
	bystander.stdout.WaitFor(t, "ready")
	for sig, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGHUP: 129, syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		j := f.startExec(tree)
		j.stdout.WaitFor(t, "ready")
		j.signal(sig)
		j.exits(code)
		Eventually(t, "the tree to end", func() bool { return f.exec("ps | grep -c 'sleep 60[1]' || true") == "0" })
	}
	editing := f.startExec(`GIT_EDITOR='echo ready; sleep 600; :' git commit -a --allow-empty`)
	editing.stdout.WaitFor(t, "ready")
	editing.signal(syscall.SIGKILL)
	Eventually(t, "git to end", func() bool { return f.exec("pidof git || true") == "" })
	f.exec("git add a; touch /tmp/go")
	bystander.exits(0)

	c := f.onTerminal(f.command("parallel-cc", "sandbox", "exec", "box"))
	Eventually(t, "raw mode", c.isRaw)
	c.press("stty size; exit 4\r")
	c.expect("30 200")
	c.exits(4)
	c.assertRestored()
	f.killAndCheck()
}

func TestAgentSummaryCountsChangesInDetachedAndKeptCopies(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	f.useMockModel(RespondWith(""))
	for n, flags := range [][]string{{"--workspace=copy"}, {"--workspace=copy", "--keep"}, {"--no-apply", "--keep"}} {
		f.runDetached(fmt.Sprint("touch file", n), append(flags, "--agent", "claude")...)
		Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), fmt.Sprint("1: file", n))
		f.cli(0, "sandbox", "kill", "box")
	}
}

func TestAgentSettingsAreNotWrittenIntoAMount(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(RespondWith(""))
	f.sh("mkdir ../own; echo mine >../own/settings.json")
	f.createKept("--mount", f.root+"/own:/home/sandbox/.claude:rw")
	f.startExec("test -s ~/.claude.json", "--agent", "claude").exits(0)
	Equal(t, "the user's settings", f.sh("cat ../own/*"), "mine")
	f.killAndCheck()
}

func TestKillDuringTemplateSetup(t *testing.T) {
	f := newFixture(t)
	f.createTemplate("endless", "--setup-commands", "echo begun; sleep 600")
	j := f.start(f.sandboxCommand("touch ran", "--detach", "--keep", "--name", "box", "--use-template", "endless"))
	j.stderr.WaitFor(t, "begun")
	f.killAndCheck()
	Equal(t, "stdout", j.exits(143).stdout.String()+f.sh("git status --short"), "")
}

func TestWorkIsRecoveredAfterADetachedOwnerIsKilled(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		const script = defineCommit + "c $NAME; echo ready; sleep 600"
		pid := f.runDetached(script, "-e", "NAME=gone").PID
		f.awaitLog("ready")
		Must(f, syscall.Kill(pid, syscall.SIGKILL))
		f.awaitState("exited")
		Equal(f, "the status", f.status().Status, "FAILED")
		Contains(f, f.cli(0, "sandbox", "prune"), "recovered")
		Contains(f, f.cli(0, "sandbox", "logs", "box"), "ready")
		f.assertRepoIntact()
		f.cli(0, "sandbox", "kill", "box")

		pid = f.runDetached(script, "-e", "NAME=kept", "--keep").PID
		f.awaitLog("ready")
		Must(f, syscall.Kill(pid, syscall.SIGKILL))
		f.awaitState("running")
		Eventually(f, "its command to end", func() bool { return f.exec("pidof sleep || true") == "" })
		Equal(f, "the work", f.sh("git log -2 --format=%s | xargs"), "kept gone")
		f.killAndCheck()
	})
}

func TestKillEndsARunInTheForeground(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		j := f.startUntilReady(defineCommit+"c mine; echo ready; sleep 600", "--name", "box")
		Equal(f, "exec", f.exec("cat mine"), "mine")
		Contains(f, f.cli(1, "sandbox", "logs", "box"), "has no log")
		Contains(f, f.cli(1, "sandbox", "hibernate", "box"), "is not a kept sandbox")
		Equal(f, "terminated", f.cliReport("sandbox", "kill", "--json", "box").Terminated, true)
		j.exits(143)
		Equal(f, "the work", f.sh("git log -1 --format=%s"), "mine")
		f.assertRepoIntact()
	})
}

func TestACopyThatEndsDuringAnExecLosesNoCommit(t *testing.T) {
	f := newFixture(t)
	f.runDetached("until [ -e f20 ]; do sleep 0.05; done", "--workspace", "copy")
	j := f.startExec("set -e; " + defineCommit + "for i in $(seq 9999); do c f$i; echo $i; done")
	Contains(t, j.exits(125).stderr.String(), "the sandbox was removed")
	f.cli(0, "sandbox", "logs", "--follow", "box")
	committed := strings.Fields(j.stdout.String())
	Contains(t, f.sh("git log --format=%s")+"\n", "f"+committed[len(committed)-1]+"\n")
	f.assertRepoIntact()
}

// The test makes four abnormal sandboxes: stopped and removed with the docker CLI, never started, and with a damaged
// record.
func TestListShowsTheStateThatTheEngineReports(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	names := func(flags string) string {
		return f.sh("parallel-cc sandbox list -q " + flags + " | awk 'NR>1 {print $2, $3}' | xargs")
	}
	start := func(name string, flags ...string) sessionReport {
		return f.cliReport(append([]string{"sandbox-run", "--keep", "--json", "--name", name}, flags...)...)
	}
	f.docker("stop", start("stopped", "--label", "team=a").SandboxID)
	vanished := start("removed", "--label", "team=b", "--repo", "../wt2")
	f.docker("exec", "-w", "/workspace", vanished.SandboxID, "git", "commit", "--allow-empty", "-qm", "rescued")
	f.docker("rm", "--force", vanished.SandboxID)
	damaged := start("damaged")

	startRequested := make(chan struct{}, 1)
	command := f.sandboxCommand("true", "--keep", "--name", "unstarted")
	command.Env = append(command.Env, "DOCKER_HOST="+FaultyProxy(t, f.host, func(request string) Fault {
		if strings.HasSuffix(request, "/start") {
			startRequested <- struct{}{}
			<-t.Context().Done()
			return FaultReset
		}
		return FaultNone
	}))
	j := f.start(command)
	j.waitFor(startRequested)
	j.signal(syscall.SIGKILL)
	j.exits(-1)

	Equal(t, "all sandboxes", names(""), "unstarted created damaged running removed vanished stopped exited")
	Equal(t, "by label", names("--label team")+";"+names("--label team=a"), "removed vanished stopped exited;stopped exited")
	Equal(t, "by repo and status", names("--repo ../wt2/sub")+";"+names("--status Running,created"),
		"removed vanished;unstarted created damaged running")

	f.sh("echo '{' | tee ~/.parallel-cc/sessions/$1/{session,kept}.json", damaged.SessionID)
	Contains(t, f.cli(1, "sandbox", "status", damaged.SessionID[:8]), "is damaged", "sandbox kill")
	Contains(t, f.cli(0, "sandbox", "list"), "damaged record", "stopped")
	f.cli(0, "sandbox", "prune")
	Equal(t, "after a prune", names("")+f.sh("git log -1 --format=%s wt2"), "stopped exited - runningrescued")
	Contains(t, f.cli(1, "sandbox", "kill", damaged.SessionID, "none", "stopped"), "none: Session not found", "killed stopped")
	f.assertRepoIntact()
}

func TestUpdateChangesResourceLimits(t *testing.T) {
	f := newFixture(t)
	f.createKept("--memory", "64m", "--cpus", "1")
	const useMuchMemory = "head -c 100m /dev/zero | tail -c 100m >/dev/null"
	f.startExec(useMuchMemory).exits(137)
	Contains(t, f.cli(1, "sandbox", "update", "box", "--memory", "1g", "--disk", "10g"), "disk quota", "no limit was changed")
	Contains(t, f.cli(1, "sandbox", "update", "box"), "no limit to change")
	usage := f.cliReport("sandbox", "update", "box", "--pids", "99", "--json").Usage
	Equal(t, "the limits after changing one", fmt.Sprint(usage.MemoryLimit>>20, usage.CPULimit, usage.PidsLimit), "64 1 99")
	f.cli(0, "sandbox", "update", "box", "--memory", "512m", "--cpus", "0.5")
	f.exec(useMuchMemory + "; yes >/dev/null 2>&1 &")
	Eventually(t, "the CPU to show", func() bool {
		usage = f.status().Usage
		return usage.CPU > 0
	})
	Equal(t, "the limits", fmt.Sprint(usage.MemoryLimit>>20, usage.CPULimit, usage.PidsLimit), "512 0.5 99")
	f.killAndCheck()
}

func TestAKeptSandboxOnOtherEngines(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*fixture) *Engine{
		"rootless Podman": func(f *fixture) *Engine { return StartPodman(f) },
		"an engine that cannot see the host's files": func(f *fixture) *Engine {
			engine := StartDocker(f)
			engine.HideDir(f, f.root)
			return engine
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixtureAs(t, AsOtherUser())
			f.useEngine(start(f))
			// This silences the warnings about limits that the engine cannot enforce.
			f.cli(0, "config", "set", "logLevel", "error")
			f.createKept()
			f.exec(defineCommit + "c one; echo home >~/h")
			f.cli(0, "sandbox", "hibernate", "box")
			f.cli(0, "sandbox", "resume", "box")
			Equal(t, "the sandbox's files", f.exec("cat ~/h")+f.sh("git log -1 --format=%s")+f.status().State, "homeonerunning")
			f.cli(0, "templates", "capture", "box", "saved")
			f.killAndCheck()
			image := f.sh(`parallel-cc templates show saved | awk '$1 == "image" {print $2}'`)
			const format = `{{len .Config.Entrypoint}} {{index .Config.Labels "parallel-cc.template" | printf "%.3s"}}`
			Equal(t, "the image", f.docker("inspect", "--format", format, image), "0 eyJ")
			Equal(t, "from a template", f.runInSandbox("cat ~/h", "--use-template", "saved"), "home")
		})
	}
}

func TestAnExecInAPlainRunLosesNoWork(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		first := f.startUntilReady("echo ready; until [ -e f5 ]; do sleep 0.05; done", "--name", "box")
		j := f.startExec("set -e; " + defineCommit + "for i in $(seq 9999); do c f$i; echo $i; done")
		first.exits(0)
		Contains(f, j.exits(125).stderr.String(), "the sandbox was removed")
		committed := strings.Fields(j.stdout.String())
		Contains(f, f.sh("git log --format=%s")+"\n", "f"+committed[len(committed)-1]+"\n")
	})
}
