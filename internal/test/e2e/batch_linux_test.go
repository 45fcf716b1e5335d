package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// startBlockingServer starts a server that answers only after release is called. A task waits for the test by running
// the returned command.
func startBlockingServer(t *testing.T) (server *Server, wait string, release func()) {
	released := make(chan struct{})
	server = StartServer(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	})
	return server, "wget -qO- " + server.URL, func() { close(released) }
}

func TestEachTaskLeavesAResultToReview(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.sh(`echo dirty >>a; echo out >.gitignore; echo key >.env; ` +
			`printf '\xef\xbb\xbf# note\r\n\r\n  git status -s | xargs; ls -A | xargs  \r\n' >../tasks`)
		before := f.sh(describeGit)
		j := f.startBatch("--json", "-e", "API_TOKEN=hunter2-hunter2", "--label", "team=web",
			"--task", `echo more >>a; printf '\0\1' >'b in'; ln -s a link; rm sub/b; mkdir out; echo x >out/o; printf $API_TOKEN`,
			`echo c >c; git add c; git commit -qm made; echo oops >&2; exit 3`, "--task-file", "../tasks").exits(1)
		d := j.batchResult()
		Equal(f, "the states", d.states(), "completed failed completed")
		Equal(f, "the summary", fmt.Sprint(d.Success, d.Summary.Succeeded, d.Summary.Failed, d.Summary.Files, d.Tasks[1].ExitCode),
			"false 2 1 5 3")
		Contains(f, j.stderr.String(), "[task-2] oops\n", "[task-3] M a ?? .gitignore\n", "[task-3] .git .gitignore a sub\n")

		f.sh("mv parallel-results ../results")
		Equal(f, "the checkout", f.sh(describeGit), before)
		Equal(f, "the layout", f.sh("cd ../results; find . ! -type d | sort | xargs"), "./.gitignore ./batch.json ./summary-report.md "+
			"./task-1/changed-files/a ./task-1/changed-files/b in ./task-1/changed-files/link "+
			"./task-1/changes.patch ./task-1/execution.log ./task-1/metadata.json "+
			"./task-2/changed-files/c ./task-2/changes.patch ./task-2/execution.log "+
			"./task-2/metadata.json ./task-3/execution.log ./task-3/metadata.json")
		Equal(f, "the log", f.sh("cat ../results/task-1/execution.log"), "********")
		Contains(f, f.sh("cat ../results/task-2/metadata.json"),
			`"taskId": "task-2"`, `"state": "failed"`, `"exitCode": 3`, `"downloadSuccess": true`)
		Equal(f, "the patched checkout",
			f.sh("git apply ../results/task-1/changes.patch; cat link; od -An -c 'b in'; ls; git apply -R ../results/task-1/changes.patch"),
			"one\ndirty\nmore\n  \\0 001\na\nb in\nlink")

		listed := strings.Fields(f.cli(0, "sandbox", "list", "--ids", "--label", "team=web", "--label", "batch="+string(d.Summary.BatchID)))
		Equal(f, "tasks listed", len(listed), 3)
		Contains(f, f.cli(0, "sandbox", "logs", d.Tasks[1].Name), "oops")
		Contains(f, f.cli(0, "sandbox", "diff", d.Tasks[0].Name), "+more")
		f.cli(0, "sandbox", "apply", d.Tasks[1].Name)
		Equal(f, "what was applied", f.sh("git log -1 --format=%s; cat c"), "made\nc")
		f.discardAll()
	})
}

func TestTasksSeeTheCheckoutAsItStoodAtTheStart(t *testing.T) {
	f := newFixture(t)
	server, wait, release := startBlockingServer(t)
	j := f.startBatch("--max-concurrent", "1", "--allow-host", server.Address(),
		"--task", wait, "git log -1 --format=%s; git status -s; cat a; ls | xargs; echo two >>a")
	Eventually(t, "the first task", func() bool { return len(server.Requests()) > 0 })
	Equal(t, "sandboxes at once", len(f.containers()), 1)
	Contains(t, f.startBatch("--task", "true").exits(1).stderr.String(), "another batch is writing")
	f.sh("echo later >a; echo new >new; git add -A; git commit -qm later")
	release()
	Equal(t, "stdout", j.exits(0).stdout.String(), "[task-2] second\n[task-2] one\n[task-2] a sub\n")
	Contains(t, f.sh("cat parallel-results/task-2/changes.patch"), " one\n+two")
	Equal(t, "the status", f.sh("git status -s"), "")
	f.discardAll()
}

func TestAPatchFollowsTheTasksOwnIgnoreRules(t *testing.T) {
	f := newFixture(t)
	f.sh("echo '*.log' >.gitignore; git add .gitignore; git commit -qm rules; echo mine >.env")
	j := f.startBatch("--output-dir", "reports",
		"--task", `mkdir -p reports modules; touch reports/finding modules/x plain.log forced.log .env
		echo modules >>.gitignore; git add -f forced.log`).exits(0)
	Contains(t, j.stderr.String(), "are not in the patch", ".env")
	Equal(t, "the patch",
		f.sh("git apply reports/task-1/changes.patch; git apply --numstat reports/task-1/changes.patch | cut -f3 | xargs"),
		".gitignore forced.log reports/finding")
	f.discardAll()
}

func TestTotalBudgetCountsTheSpendOfAKilledTask(t *testing.T) {
	f := newFixture(t)
	handler, waiting, _ := holdAfterFirstRequest(t, writeFileNamedInPrompt)
	f.useMockModel(handler)
	words := []string{"parallel-cc", "sandbox-run", "--multi", "--resume", "--model", MockModel, "--task", "WRITE-x"}
	j := f.start(f.command(words...))
	j.waitFor(waiting)
	j.signal(syscall.SIGKILL)
	<-j.done
	Contains(t, f.cli(1, append(words[1:], "--total-budget", dollars(ModelStepCost))...), "the total budget", "is used up")
	f.cli(0, "sandbox", "prune")
	f.discardAll()
}

func TestEachTaskBecomesABranch(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch fix-task-2")
	d := f.startBatch("--json", "--branch", "fix",
		"--task", "echo 1 >f", "echo 2 >f; git add f; git commit -qm own; git tag stays-inside; echo 3 >g", "true").exits(0).batchResult()
	Equal(t, "the branches", fmt.Sprintf("%s %s %q", d.Tasks[0].Branch, d.Tasks[1].Branch, d.Tasks[2].Branch), `fix-task-1 fix-task-2-2 ""`)
	Equal(t, "their content", f.sh("git show fix-task-1:f fix-task-2-2:f fix-task-2-2:g; git log --format=%s wt..fix-task-2-2 | cut -c-23"),
		"1\n2\n3\nSandbox execution: echo\nown")
	Equal(t, "the checkout", f.sh("git fsck --no-dangling; git status -sb; git tag; git rev-parse fix-task-2"),
		"## wt\n"+f.sh("git rev-parse wt"))
	Equal(t, "a task that did nothing is pending", d.Tasks[2].Pending, false)
	f.discardAll()
}

func TestAnInterruptedBatchCanBeResumed(t *testing.T) {
	f := newFixture(t)
	tasks := []string{"--json", "--max-concurrent", "1", "--task", "echo $RANDOM >first",
		`echo half >half; test -n "$QUICK" && exit; trap 'exit 0' TERM; echo ready; while :; do sleep 0.1; done`, "echo third >third"}
	j := f.startBatch(tasks...)
	j.stderr.WaitFor(t, "[task-2] ready")
	j.signal(syscall.SIGINT)
	d := j.exits(130).batchResult()
	Equal(t, "the states", d.states(), "completed failed cancelled")
	Contains(t, Read(t, d.ReportPath), "| task-3 | echo third &gt;third | cancelled |", "the batch was interrupted")
	Equal(t, "what is kept", f.sh("cd parallel-results; cat task-2/changed-files/half; ls | xargs"),
		"half\nbatch.json summary-report.md task-1 task-2")
	Equal(t, "containers", len(f.containers("--all")), 0)

	first := f.sh("cat parallel-results/task-1/changed-files/first")
	Contains(t, f.startBatch("--resume", "--task", "other").exits(1).stderr.String(), "task-1", "has completed")
	again := f.startBatch(append(tasks, "--resume", "-e", "QUICK=1")...).exits(0).batchResult()
	Equal(t, "the states", fmt.Sprint(again.states(), again.Tasks[0].Earlier, again.Tasks[1].Earlier, again.Summary.BatchID),
		fmt.Sprint("completed completed completed", true, false, d.Summary.BatchID))
	Equal(t, "the first result", f.sh("cat parallel-results/task-1/changed-files/first"), first)
	Equal(t, "the attempt that was set aside", f.sh("ls parallel-results/earlier/* | xargs"), "summary-report.md task-2")
	Equal(t, "the run time of a finished batch that is resumed",
		f.startBatch("--json", "--resume").exits(0).batchResult().Summary.SequentialDuration, 0)

	fresh := f.startBatch("--task", "find . -name first -o -name '*.md'").exits(0)
	Contains(t, fresh.stderr.String(), "moved the results of an earlier batch to")
	Equal(t, "results in the copy", fresh.stdout.String(), "")
	Equal(t, "the first result", f.sh("cat parallel-results/earlier/*/task-1/changed-files/first"), first)
	f.discardAll()
}

func TestASecondInterruptForcesTasksToEnd(t *testing.T) {
	f := newFixture(t)
	j := f.startBatch("--json", "--task", "echo work >work; trap 'echo termed' TERM; echo ready; while :; do sleep 0.1; done")
	j.stderr.WaitFor(t, "[task-1] ready")
	j.signal(syscall.SIGINT)
	j.stderr.WaitFor(t, "[task-1] termed")
	Eventually(t, "the batch to end", func() bool {
		_ = j.Process.Signal(syscall.SIGINT)
		return j.hasExited()
	})
	f.cli(0, "sandbox", "prune")
	Contains(t, f.cli(0, "sandbox", "diff", j.batchResult().Tasks[0].Name), "+work")
	f.discardAll()
}

func TestFailFastAndTimeouts(t *testing.T) {
	f := newFixture(t)
	d := f.startBatch("--json", "--timeout", "1s", "--task", "sleep 600").exits(1).batchResult()
	Contains(t, d.Tasks[0].Error+f.sh("cat parallel-results/task-1/metadata.json"), "timed out", `"state": "timeout"`)

	server, wait, release := startBlockingServer(t)
	j := f.startBatch("--json", "--fail-fast", "--max-concurrent", "2", "--allow-host", server.Address(),
		"--task", "echo ready; sleep 600", wait+"; exit 1", "true")
	j.stderr.WaitFor(t, "[task-1] ready")
	release()
	d = j.exits(1).batchResult()
	Equal(t, "the states", d.states(), "failed failed cancelled")
	Contains(t, d.Tasks[0].Error, "--fail-fast", "task-2")
	f.discardAll()
}

func TestAKilledBatchLosesNoWork(t *testing.T) {
	f := newFixture(t)
	j := f.startBatch("--name", "job", "--task", "echo work >work; echo ready; sleep 600")
	j.stdout.WaitFor(t, "ready")
	j.signal(syscall.SIGKILL)
	<-j.done
	f.cli(0, "sandbox", "prune")
	Equal(t, "the checkout", f.sh("git status -s"), "")
	Contains(t, f.cli(0, "sandbox", "diff", "job-1"), "+work")
	f.discardAll()
}

func TestClosedStdoutEndsABatch(t *testing.T) {
	f := newFixture(t)
	Equal(t, "the pipeline",
		f.sh(`parallel-cc sandbox-run --multi --exec --task yes 2>/dev/null | head -1; echo ${PIPESTATUS[0]}; `+
			`grep -c '| failed |' parallel-results/summary-report.md`), "[task-1] y\n141\n1")
	f.assertNoLeftovers()
}

func TestABatchThatCannotStartCreatesNothing(t *testing.T) {
	f := newFixture(t)
	output := f.startBatch("--image", "absent:1", "--pull", "never", "--task", "true", "true").exits(1).stderr.String()
	Equal(t, "errors", strings.Count(output, "error:"), 1)
	plan := f.startBatch("--dry-run", "--branch", "auto", "--task", "touch ran", "two").exits(0).stdout.String()
	Contains(t, plan, "task-1 ", "touch ran", "task-2 ", "copy")
	f.sh("ln -s ../home away")
	Contains(t, f.startBatch("--output-dir", "away/x", "--task", "true").exits(1).stderr.String(), "is outside the checkout")
	Equal(t, "the checkout", f.sh("ls | xargs; git branch --list 'sandbox/*'"), "a away sub")
	f.assertNoLeftovers()
}

func TestADetachedBatchOfKeptTasks(t *testing.T) {
	f := newFixture(t)
	id := strings.TrimSpace(f.startBatch("--detach", "--keep", "--name", "job",
		"--task", "echo 1 >f; echo ~ >~/h", "echo two").exits(0).stdout.String())
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", id), "[task-2] two\n", "2 of 2 tasks completed")
	Contains(t, f.sh("cat parallel-results/task-1/changes.patch"), "+1")
	Equal(t, "the sandbox's files", f.cli(0, "sandbox", "exec", "job-1", "--", "sh", "-c", "cat f ~/h"), "1\n/home/sandbox\n")
	f.cli(0, "sandbox", "kill", "job-1", "job-2")
	Equal(t, "the checkout", f.sh("git status -s"), "")

	id = strings.TrimSpace(f.startBatch("--detach", "--task", "sleep 600").exits(0).stdout.String())
	f.cli(0, "sandbox", "kill", id)
	Contains(t, f.sh("cat parallel-results/summary-report.md"), "| Successful | 0 |")
	f.discardAll()
}

func TestAgentsCompleteABatch(t *testing.T) { newFixture(t).checkAgentBatch() }

func TestATotalBudgetHoldsAcrossTasksAndResumes(t *testing.T) {
	f := newFixture(t)
	api := f.useMockModel(writeFileNamedInPrompt)
	run := func(code int, total float64) *job {
		return f.start(f.command("parallel-cc", "sandbox-run", "--multi", "--json", "--resume",
			"--model", MockModel, "--max-concurrent", "1",
			"--total-budget", dollars(total), "--task", "WRITE-x", "WRITE-y", "WRITE-z")).exits(code)
	}
	d := run(1, 2.5*ModelStepCost).batchResult()
	Equal(t, "the states", d.states(), "completed failed cancelled")
	Contains(t, d.Tasks[1].Error+d.Tasks[2].Hint, "the total budget", "--total-budget")
	Contains(t, run(1, 2.5*ModelStepCost).batchResult().Error, "the total budget")
	Equal(t, "requests", len(api.Requests()), 3)
	Equal(t, "the cost in all", dollars(run(0, 8*ModelStepCost).batchResult().Summary.Cost), dollars(7*ModelStepCost))
}

func TestABatchOnATerminalShowsATable(t *testing.T) {
	f := newFixture(t)
	c := f.interactiveShell()
	c.press(`parallel-cc sandbox-run --multi --exec --max-concurrent 1 ` +
		`--task 'printf "\033[31mre""ady\033[0m \033]0;title\a\n"; sleep 600' true` + "\n")
	c.expect(`ready \x1b]0;title\a`)
	c.screen.WaitFor(t, "task-2  waiting")
	Equal(t, "a task's control sequence", strings.Contains(c.screen.String(), "\x1b]0;title"), false)
	c.press("\x03")
	c.expect("0 of 2 tasks completed")
	c.expect("host$ ")
	f.assertNoLeftovers()
}

// The batch's name is also a prefix of another run's id, and that run must not be affected.
func TestABatchIsFoundByItsName(t *testing.T) {
	f := newFixture(t)
	f.killAllOnCleanup()
	other := f.cliReport("sandbox-run", "--repo", "../wt2", "--no-apply", "--json", "touch", "precious").SessionID
	name := other[:2]
	Contains(t, f.cli(1, "sandbox", "discard", name), "at least 8")
	Contains(t, f.cli(1, "sandbox", "kill", name), "at least 8")
	Contains(t, f.cli(1, "sandbox", "apply", "--force", name), "at least 8")

	f.startBatch("--name", name, "--task", "touch one", "touch two", "true").exits(0)
	Contains(t, f.cli(1, "sandbox", "diff", name), "is a batch", name+"-")
	Contains(t, f.cli(0, "sandbox", "discard", name), "discarded the pending changes of "+name+"-1", name+"-2", f.dir)
	Contains(t, f.cli(1, "sandbox", "discard", name), "no task of batch")
	Equal(t, "the tasks that are removed", f.sh(`parallel-cc sandbox kill --json "$1" | grep -c cleanedUp`, name), "3")
	Equal(t, "what is left", f.sh("parallel-cc sandbox list --ids"), other)
}
