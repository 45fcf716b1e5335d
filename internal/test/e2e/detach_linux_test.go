package e2e

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestDetach(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.killAllOnCleanup()
		site := StartServer(f, Says("from-site"))
		Contains(f, f.cli(127, "sandbox-run", "--detach", "absent"), "not found")
		Contains(f, f.cli(125, "sandbox-run", "--detach", "--memory", "lots", "true"), "--memory")
		f.cli(0, "sandbox", "prune", "--history")
		// The pipeline would not end while the run held any of its descriptors.
		id := f.sh(`parallel-cc sandbox-run --detach --name box --allow-host "$1" -- sh -c "$2" 3>&1 2>&1 | cat`, site.Address(),
			"seq 200; until [ -e go ]; do sleep 0.1; done; rm go; wget -qO- "+site.URL+"; echo; "+defineCommit+"c late; echo end >&2; exit 5")
		Must(f, provider.ID(id).Validate())
		f.awaitLog("200")
		Equal(f, "the last lines", f.sh("parallel-cc sandbox logs --lines 2 box; parallel-cc sandbox-logs --session-id $1 --lines junk | wc -l", id[:6]), "199\n200\n100")
		follower := f.start(f.command("parallel-cc", "sandbox", "logs", "--follow", "--lines", "1", "box"))
		follower.stdout.Await(f, "200")
		f.sh("touch go")
		Equal(f, "followed", follower.exits(0).stdout.String(), "200\nfrom-site\nend\n")
		s := f.status()
		Equal(f, "at its end", fmt.Sprint(s.State, s.Status, s.ExitCode), fmt.Sprint("exited", "FAILED", 5))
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
	c.press("parallel-cc sandbox-run -d --name box -- sh -c 'trap \"echo bye >bye; exit\" TERM; echo up; while :; do sleep 0.1; done'; echo back-$?\n")
	c.expect("back-0")
	Must(t, c.master.Close())
	Eventually(t, "the shell to end", c.hasExited)
	f.awaitLog("up")
	Equal(t, "the state", f.status().Status, "RUNNING")
	f.killAndCheck()
	Equal(t, "it got TERM", f.sh("cat bye"), "bye")
}

func TestADetachedAgentHasItsBrokerAndBudget(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	api := f.useMockModel(func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, fmt.Sprint("msg", time.Now().UnixNano()), Bash("echo more >>work"))
	})
	f.cliReport("sandbox-run", "--detach", "--keep", "--name", "box", "--json", "--model", MockModel, "--prompt", "go on", "--budget", "0.02")
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), "> Bash: echo more", "is used up", "files changed")
	Equal(t, "the key", api.Requests()[0].Header.Get("X-Api-Key"), dummyKey)
	Equal(t, "without --agent", f.exec("echo ${ANTHROPIC_BASE_URL:-none}"), "none")

	f.useMockModel(Script(Bash("echo second >second"), Step{Text: "done"}))
	d := f.start(f.command("parallel-cc", "sandbox", "exec", "box", "--model", MockModel, "--budget", "5", "--prompt", "again", "--json")).exits(0).runResult()
	Equal(t, "a second prompt", fmt.Sprint(d.Agent.Result, d.Agent.ChangedFiles), "done[second]")
	f.killAndCheck()
}
