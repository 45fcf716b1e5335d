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
	for name, test := range map[string]func(old, current *fixture){
		"a mounted kept sandbox": func(old, current *fixture) { upgradeKeptSandbox(old, current, "bind") },
		"a copied kept sandbox":  func(old, current *fixture) { upgradeKeptSandbox(old, current, "copy") },
		"pending work":           upgradePendingWork,
		"templates":              upgradeTemplates,
		"a trusted config":       upgradeTrustedConfig,
		"the spend ledger":       upgradeLedger,
		"an unfinished batch":    upgradeBatch,
	} {
		t.Run(name, func(t *testing.T) {
			current := newFixture(t)
			old := current.withProgram(release)
			Contains(t, old.cli(0, "version"), firstRelease)
			test(old, current)
		})
	}
}

func upgradeKeptSandbox(old, current *fixture, mode string) {
	old.createKept("--workspace", mode, "-e", "GREETING=hello")
	old.exec(defineCommit + "c old; echo home >~/note; sleep 600 >/dev/null 2>&1 &")
	container := old.containers()[0]
	// This file is a change that the first release never synced.
	current.docker("exec", "--workdir", "/workspace", container, "sh", "-c", "echo unsynced >unsynced")

	Contains(current, current.cli(0, "sandbox", "list"), "box", "running")
	Equal(current, "healthy", current.status().Health.IsHealthy, true)
	current.sh(defineCommit + "c host")
	Equal(current, "in the sandbox", current.exec("cat ~/note host; echo $GREETING; pidof sleep | wc -w"), "home\nhost\nhello\n1")
	current.startExec("exit 7").exits(7)
	current.exec(defineCommit + "c new; rm a")
	Equal(current, "the commits", current.sh("git log -3 --format=%s | xargs"), "new host old")
	Equal(current, "the files", current.sh("git status --short | xargs"), "D a ?? unsynced")
	current.cli(0, "sandbox", "cp", "box:~/note", current.root+"/note")
	Equal(current, "the copied file", Read(current, current.root+"/note"), "home\n")

	current.cli(0, "sandbox", "hibernate", "box")
	current.cli(0, "sandbox", "resume", "box")
	Equal(current, "after a resume", current.exec("cat ~/note unsynced"), "home\nunsynced")
	Equal(current, "the container", current.containers()[0], container)
	current.killAndCheck()
	current.assertRepoIntact()
}

func upgradePendingWork(old, current *fixture) {
	old.cli(0, "sandbox-run", "--no-apply", "--", "sh", "-c", defineCommit+"c committed; echo edited >a; rm sub/b")
	id := old.sessions()[0].Short()

	current.runInSandbox("true")
	current.cli(0, "sandbox", "prune")
	Contains(current, current.cli(0, "sandbox", "list", "--status", "pending"), id)
	Contains(current, current.cli(0, "sandbox", "diff", id), "+committed", "+edited", "-two")
	current.cli(0, "sandbox", "apply", id)
	Equal(current, "the commit", current.sh("git log -1 --format=%s"), "committed")
	Equal(current, "the files", current.sh("cat a; git status --short | xargs"), "edited\nM a D sub/b")
	Equal(current, "pins", current.sh("git for-each-ref refs/parallel-cc/pins"), "")
	current.assertRepoIntact()
}

func upgradeTemplates(old, current *fixture) {
	old.createTemplate("written", "--env", "MODE=fast", "--setup-commands", "echo ready >/tmp/setup")
	old.createKept()
	old.exec("echo tool >~/tool")
	old.cli(0, "templates", "capture", "box", "captured")
	old.killAndCheck()

	Contains(current, current.cli(0, "templates", "list"), "written", "captured")
	Equal(current, "the written template", current.runInSandbox("echo $MODE; cat /tmp/setup", "--use-template", "written"), "fast\nready")
	Equal(current, "the captured template", current.runInSandbox("cat ~/tool", "--use-template", "captured"), "tool")
	current.cli(0, "templates", "delete", "--force", "captured")
	current.assertNoLeftovers()
}

func upgradeTrustedConfig(old, current *fixture) {
	project := current.dir + "/.parallel-cc.yaml"
	Write(current, current.root+"/data/file", "mounted")
	Write(current, project, "sandbox:\n  mounts: ['../data:/data']\n")
	Contains(old, old.cli(125, "sandbox-run", "true"), "config trust")
	old.cli(0, "config", "trust")
	old.cli(0, "config", "set", "sandbox.env", "MODE=fast")

	Equal(current, "both files' settings", current.runInSandbox("echo $MODE; cat /data/file"), "fast\nmounted")
	Write(current, project, "sandbox:\n  mounts: ['../main:/data']\n")
	Contains(current, current.cli(125, "sandbox-run", "true"), "config trust")
	current.assertNoLeftovers()
}

func upgradeLedger(old, current *fixture) {
	spent := func() string {
		var status struct{ TotalSpent float64 }
		Must(current, json.Unmarshal([]byte(current.cli(0, "budget", "status", "--json")), &status))
		return dollars(status.TotalSpent)
	}
	old.useMockModel(ScriptedModel(ModelStep{Text: "done"}))
	old.startPrompt("first").exits(0)

	current.useMockModel(ScriptedModel(ModelStep{Text: "done"}))
	Equal(current, "the release's spend", spent(), dollars(ModelStepCost))
	current.startPrompt("second").exits(0)
	Equal(current, "the spend of both", spent(), dollars(2*ModelStepCost))
	current.cli(0, "config", "set", "budget.monthlyLimit", dollars(1.5*ModelStepCost))
	Contains(current, current.startPrompt("third").exits(1).stderr.String(), "monthly budget")
	current.assertNoLeftovers()
}

func upgradeBatch(old, current *fixture) {
	tasks := []string{"--json", "--max-concurrent", "1", "--task",
		"cat /proc/sys/kernel/random/uuid >first",
		`echo second >second; test -n "$QUICK" && exit; echo ready; sleep 600`,
		"echo third >third"}
	interrupted := old.startBatch(tasks...)
	interrupted.stderr.WaitFor(old, "[task-2] ready")
	interrupted.signal(syscall.SIGINT)
	before := interrupted.exits(130).batchResult()
	Equal(old, "the states", before.states(), "completed failed cancelled")
	first := old.sh("cat parallel-results/task-1/changed-files/first")

	after := current.startBatch(append(tasks, "--resume", "-e", "QUICK=1")...).exits(0).batchResult()
	Equal(current, "the states", after.states(), "completed completed completed")
	Equal(current, "the batch", after.Summary.BatchID, before.Summary.BatchID)
	for _, task := range after.Tasks {
		current.cli(0, "sandbox", "apply", task.Name)
	}
	Equal(current, "the work", current.sh("cat first second third"), fmt.Sprintf("%s\nsecond\nthird", first))
	current.discardAll()
}
