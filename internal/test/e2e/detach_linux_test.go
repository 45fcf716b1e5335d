package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

// This test follows a detached run from its start, through its logs and final status, to the expiry of its history.
func TestDetach(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.killAllOnCleanup()
		site := StartServer(f, RespondWith("from-site"))
		Contains(f, f.cli(127, "sandbox-run", "--detach", "absent"), "not found")
		Contains(f, f.cli(125, "sandbox-run", "--detach", "--memory", "lots", "true"), "--memory")
		f.cli(0, "sandbox", "prune", "--history")
		// This pipeline ends only if the detached run has closed every descriptor that it inherited.
		id := f.sh(`parallel-cc sandbox-run --detach --name box --allow-host "$1" -- sh -c "$2" 3>&1 2>&1 | cat`, site.Address(),
			"seq 200; until [ -e go ]; do sleep 0.1; done; rm go; wget -qO- "+
				site.URL+"; echo; "+defineCommit+"c late; echo end >&2; exit 5")
		Must(f, provider.ID(id).Validate())
		f.awaitLog("200")
		Equal(f, "the last lines",
			f.sh("parallel-cc sandbox logs --lines 2 box; parallel-cc sandbox-logs --session-id $1 --lines junk | wc -l", id[:6]),
			"199\n200\n100")
		follower := f.start(f.command("parallel-cc", "sandbox", "logs", "--follow", "--lines", "1", "box"))
		follower.stdout.WaitFor(f, "200")
		f.sh("touch go")
		Equal(f, "the output of logs --follow", follower.exits(0).stdout.String(), "200\nfrom-site\nend\n")
		s := f.status()
		Equal(f, "the final status", fmt.Sprint(s.State, s.Status, s.ExitCode), fmt.Sprint("exited", "FAILED", 5))
		Equal(f, "its work", f.sh("git log -1 --format=%s"), "late")
		f.assertNoLeftovers()

		old := time.Now().Add(-31 * 24 * time.Hour)
		Must(f, os.Chtimes(f.home+"/.parallel-cc/history/"+id+".json", old, old))
		f.runInSandbox("true")
		Contains(f, f.cli(1, "sandbox", "status", id), "Session not found")
		Equal(f, "logs", f.sh("ls ~/.parallel-cc/logs"), "")
	})
}

func TestADetachedRunOutlivesItsTerminal(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	c := f.interactiveShell()
	c.press("parallel-cc sandbox-run -d --name box -- sh -c 'trap \"echo bye >bye; exit\" TERM; echo up; while :; do sleep 0.1; done'; " +
		"echo back-$?\n")
	c.expect("back-0")
	Must(t, c.master.Close())
	Eventually(t, "the shell to end", c.hasExited)
	f.awaitLog("up")
	Equal(t, "the state", f.status().Status, "RUNNING")
	f.killAndCheck()
	Equal(t, "the file written on TERM", f.sh("cat bye"), "bye")
}

func TestADetachedAgentHasItsBrokerAndBudget(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	api := f.useMockModel(func(w http.ResponseWriter, _ *http.Request) {
		WriteModelReply(w, fmt.Sprint("msg", time.Now().UnixNano()), BashStep("echo more >>work"))
	})
	f.cliReport("sandbox-run", "--detach", "--keep", "--name", "box", "--json",
		"--model", MockModel, "--prompt", "go on", "--budget", "0.02")
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), "> Bash: echo more", "is used up", "files changed")
	Equal(t, "the key", api.Requests()[0].Header.Get("X-Api-Key"), dummyKey)
	Equal(t, "without --agent", f.exec("echo ${ANTHROPIC_BASE_URL:-none}"), "none")

	f.useMockModel(ScriptedModel(BashStep("echo second >second"), ModelStep{Text: "done"}))
	d := f.start(f.command("parallel-cc", "sandbox", "exec", "box", "--model", MockModel, "--budget", "5",
		"--prompt", "again", "--json")).exits(0).runResult()
	Equal(t, "a second prompt", fmt.Sprint(d.Agent.Result, d.Agent.ChangedFiles), "done[second]")
	f.killAndCheck()
}

func TestADetachedRunWhoseLogCannotBeWrittenFails(t *testing.T) {
	f := newFixture(t)
	id := f.runDetached("until test -e go; do sleep 0.1; done; echo the report; touch finished").SessionID
	f.sh("ln -sf /dev/full ~/.parallel-cc/logs/$1.log; touch go", id)
	f.awaitState("exited")
	f.sh("rm ~/.parallel-cc/logs/$1.log; test -e finished", id)
	status := f.status()
	Equal(t, "the status", status.Status, "FAILED")
	Equal(t, "the exit code", status.ExitCode, 125)
}

// awaitExecs waits until the detached execs of box are as wanted: "STATUS CODE REASON" for each, separated by commas.
func (f *fixture) awaitExecs(want string) {
	f.Helper()
	Eventually(f, "the detached commands to be "+want, func() bool {
		var all []string
		for _, exec := range f.pendingStatus().Execs {
			all = append(all, strings.TrimSpace(fmt.Sprint(exec.Status, " ", exec.ExitCode, " ", exec.EndReason)))
		}
		return strings.Join(all, ", ") == want
	})
}

func TestTheEndOfADetachedExecIsRecorded(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	for _, script := range []string{"exit 7", "true", "sleep 600", "trap 'exit 0' TERM; echo serving; sleep 600 & wait"} {
		f.startExec(script, "--detach").exits(0)
	}
	f.awaitLog("serving")
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, RUNNING 0, RUNNING 0")
	Contains(t, f.cli(0, "sandbox", "status", "box"), "sh: failed (7)", "sh: completed", "sh: running", "1 failed exec")
	Contains(t, f.cli(0, "sandbox", "logs", "box"), "exited with code 7")

	Must(t, syscall.Kill(f.pendingStatus().Execs[2].PID, syscall.SIGKILL))
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, FAILED 0, RUNNING 0")
	f.cli(0, "sandbox", "hibernate", "box")
	f.awaitExecs("FAILED 7 exited, COMPLETED 0 exited, FAILED 0, STOPPED 143 hibernated")
	f.killAndCheck()
}

func TestAFailedPushOfADetachedRunIsRecorded(t *testing.T) {
	f := newFixture(t)
	f.startPushTarget()
	f.sh("cd ../site/team/app.git; printf '#!/bin/sh\\nexit 1\\n' >hooks/pre-receive; chmod +x hooks/pre-receive")
	f.runDetached("echo work >work", "--git-live")
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), "not pushed")
	stored := f.storedEndStatus()
	Equal(t, "the final status", fmt.Sprint(stored.Status, " ", stored.ExitCode), "FAILED 125")
}
