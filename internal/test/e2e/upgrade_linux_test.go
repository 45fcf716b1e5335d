package e2e

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// firstRelease is the commit of the oldest release whose stored state must still open.
const firstRelease = "e45eb38cf24e5c263e6f27f958e1233559930728"

// Each case gets two fixtures that share a home directory and a checkout. One runs the first release, and the other
// runs the current program.
func TestStateOfTheFirstReleaseStillWorks(t *testing.T) {
	t.Parallel()
	programUnderTest(t)
	release := BuildRelease(t, firstRelease)
	for name, test := range map[string]func(old, today *fixture){
		"a mounted kept sandbox": func(old, today *fixture) { upgradeKeptSandbox(old, today, "bind") },
		"a copied kept sandbox":  func(old, today *fixture) { upgradeKeptSandbox(old, today, "copy") },
		"pending work":           upgradePendingWork,
		"templates":              upgradeTemplates,
		"a trusted config":       upgradeTrustedConfig,
		"the spend ledger":       upgradeLedger,
		"an unfinished batch":    upgradeBatch,
	} {
		t.Run(name, func(t *testing.T) {
			today := newFixture(t)
			old := today.withProgram(release)
			Contains(t, old.cli(0, "version"), firstRelease)
			test(old, today)
		})
	}
}

func upgradeKeptSandbox(old, today *fixture, mode string) {
	old.createKept("--workspace", mode, "-e", "GREETING=hello")
	old.exec(defineCommit + "c old; echo home >~/note; sleep 600 >/dev/null 2>&1 &")
	container := old.containers()[0]
	// Work that the release never synced.
	today.docker("exec", "--workdir", "/workspace", container, "sh", "-c", "echo unsynced >unsynced")

	Contains(today, today.cli(0, "sandbox", "list"), "box", "running")
	Equal(today, "healthy", today.status().Health.IsHealthy, true)
	today.sh(defineCommit + "c host")
	Equal(today, "inside", today.exec("cat ~/note host; echo $GREETING; pidof sleep | wc -w"), "home\nhost\nhello\n1")
	today.startExec("exit 7").exits(7)
	today.exec(defineCommit + "c new; rm a")
	Equal(today, "the commits", today.sh("git log -3 --format=%s | xargs"), "new host old")
	Equal(today, "the files", today.sh("git status --short | xargs"), "D a ?? unsynced")
	today.cli(0, "sandbox", "cp", "box:~/note", today.root+"/note")
	Equal(today, "the copied file", Read(today, today.root+"/note"), "home\n")

	today.cli(0, "sandbox", "hibernate", "box")
	today.cli(0, "sandbox", "resume", "box")
	Equal(today, "after a resume", today.exec("cat ~/note unsynced"), "home\nunsynced")
	Equal(today, "the container", today.containers()[0], container)
	today.killAndCheck()
	today.assertRepoIntact()
}

func upgradePendingWork(old, today *fixture) {
	old.cli(0, "sandbox-run", "--no-apply", "--", "sh", "-c", defineCommit+"c committed; echo edited >a; rm sub/b")
	id := old.sessions()[0].Short()

	today.runInSandbox("true")
	today.cli(0, "sandbox", "prune")
	Contains(today, today.cli(0, "sandbox", "list", "--status", "pending"), id)
	Contains(today, today.cli(0, "sandbox", "diff", id), "+committed", "+edited", "-two")
	today.cli(0, "sandbox", "apply", id)
	Equal(today, "the commit", today.sh("git log -1 --format=%s"), "committed")
	Equal(today, "the files", today.sh("cat a; git status --short | xargs"), "edited\nM a D sub/b")
	Equal(today, "pins", today.sh("git for-each-ref refs/parallel-cc/pins"), "")
	today.assertRepoIntact()
}

func upgradeTemplates(old, today *fixture) {
	old.createTemplate("written", "--env", "MODE=fast", "--setup-commands", "echo ready >/tmp/setup")
	old.createKept()
	old.exec("echo tool >~/tool")
	old.cli(0, "templates", "capture", "box", "captured")
	old.killAndCheck()

	Contains(today, today.cli(0, "templates", "list"), "written", "captured")
	Equal(today, "the written one", today.runInSandbox("echo $MODE; cat /tmp/setup", "--use-template", "written"), "fast\nready")
	Equal(today, "the captured one", today.runInSandbox("cat ~/tool", "--use-template", "captured"), "tool")
	today.cli(0, "templates", "delete", "--force", "captured")
	today.assertNoLeftovers()
}

func upgradeTrustedConfig(old, today *fixture) {
	project := today.dir + "/.parallel-cc.yaml"
	Write(today, today.root+"/data/file", "mounted")
	Write(today, project, "sandbox:\n  mounts: ['../data:/data']\n")
	Contains(old, old.cli(125, "sandbox-run", "true"), "config trust")
	old.cli(0, "config", "trust")
	old.cli(0, "config", "set", "sandbox.env", "MODE=fast")

	Equal(today, "both files' settings", today.runInSandbox("echo $MODE; cat /data/file"), "fast\nmounted")
	Write(today, project, "sandbox:\n  mounts: ['../main:/data']\n")
	Contains(today, today.cli(125, "sandbox-run", "true"), "config trust")
	today.assertNoLeftovers()
}

func upgradeLedger(old, today *fixture) {
	spent := func() string {
		var status struct{ TotalSpent float64 }
		Must(today, json.Unmarshal([]byte(today.cli(0, "budget", "status", "--json")), &status))
		return dollars(status.TotalSpent)
	}
	old.useMockModel(Script(Step{Text: "done"}))
	old.startPrompt("first").exits(0)

	today.useMockModel(Script(Step{Text: "done"}))
	Equal(today, "the release's spend", spent(), dollars(StepCost))
	today.startPrompt("second").exits(0)
	Equal(today, "the spend of both", spent(), dollars(2*StepCost))
	today.cli(0, "config", "set", "budget.monthlyLimit", dollars(1.5*StepCost))
	Contains(today, today.startPrompt("third").exits(1).stderr.String(), "monthly budget")
	today.assertNoLeftovers()
}

func upgradeBatch(old, today *fixture) {
	tasks := []string{"--json", "--max-concurrent", "1", "--task",
		"cat /proc/sys/kernel/random/uuid >first",
		`echo second >second; test -n "$QUICK" && exit; echo ready; sleep 600`,
		"echo third >third"}
	interrupted := old.startBatch(tasks...)
	interrupted.stderr.Await(old, "[task-2] ready")
	interrupted.signal(syscall.SIGINT)
	before := interrupted.exits(130).batchResult()
	Equal(old, "the states", before.states(), "completed failed cancelled")
	first := old.sh("cat parallel-results/task-1/changed-files/first")

	after := today.startBatch(append(tasks, "--resume", "-e", "QUICK=1")...).exits(0).batchResult()
	Equal(today, "the states", after.states(), "completed completed completed")
	Equal(today, "the batch", after.Summary.BatchID, before.Summary.BatchID)
	for _, task := range after.Tasks {
		today.cli(0, "sandbox", "apply", task.Name)
	}
	Equal(today, "the work", today.sh("cat first second third"), fmt.Sprintf("%s\nsecond\nthird", first))
	today.discardAll()
}
