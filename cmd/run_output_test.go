package cmd

import (
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

func newRunResult() run.Result {
	return run.Result{
		Session: "id",
		Sandbox: "box",
		Plan:    run.Plan{Provider: "docker", Workspace: config.WorkspaceBind},
		Outcome: supervise.Outcome{Reason: session.Exited, Duration: 1500 * time.Millisecond},
	}
}

func TestAFailedDeliveryFailsASuccessfulCommand(t *testing.T) {
	t.Parallel()
	p := newTestProcess(t, "")
	result := newRunResult()
	result.Delivered = deliver.Result{Branch: "b", Err: hint.New("push rejected", "push it yourself")}
	report := runReport{out: p.output(outputFlags{json: true}), name: "dev"}
	report.job.Checkout.Top = "/repo"

	Equal[error](t, "exit", report.printOutcome(result), exitError{code: 125})
	stdout, stderr := printed(t, p.streams)
	Equal(t, "stdout", stdout,
		`{"success":false,"error":"push rejected","hint":"push it yourself","sessionId":"id","sandboxId":"box",`+
			`"executionTime":1500,"exitCode":125,"worktreePath":"/repo","filesDownloaded":0,"branch":"b",`+
			`"workspace":"bind","provider":"docker","endReason":"exited","name":"dev"}`+"\n")
	Contains(t, stderr, "branch  b\n", "push rejected", "push it yourself")
}

func TestACommandsOwnFailureGetsNoMessage(t *testing.T) {
	t.Parallel()
	p := newTestProcess(t, "")
	result := newRunResult()
	result.ExitCode = 7
	report := runReport{out: p.output(outputFlags{json: true})}

	Equal[error](t, "exit", report.printOutcome(result), exitError{code: 7})
	stdout, stderr := printed(t, p.streams)
	Contains(t, stdout, `{"success":false,"error":"the command exited with 7",`)
	Equal(t, "stderr", stderr, "")
}

func TestTheReportOfAnAgent(t *testing.T) {
	t.Parallel()
	result := newRunResult()
	result.Plan.Agent = &run.AgentPlan{Budget: 2}
	result.Spend = &budget.Spend{USD: 0.5}
	result.Conclusion = &agent.Conclusion{Text: "done", Turns: 3}
	result.Changes.Review = &workspace.Review{Changed: []string{"a", "Makefile"}, Risky: []string{"Makefile"}}

	Contains(t, jsonLine(t, runReport{}.document(result, nil)),
		`"filesDownloaded":2,`, `"costUsd":0.5,"agent":{"result":"done","turns":3,`,
		`"changedFiles":["a","Makefile"],"riskyFiles":["Makefile"]}`)
	Contains(t, agentSummary(result).String(),
		"files changed  2: a, Makefile\n", "commits        none\n", "cost           $0.50 of $2.00\n")
}

func TestThePlanOfAnExistingContainerHasNoLimits(t *testing.T) {
	t.Parallel()
	result := newRunResult()
	result.Plan.Container = "mine"
	result.Plan.Image = "alpine"
	result.Plan.Command = []string{"sh", "-c", "echo hi", ""}
	Equal(t, "table", "\n"+planTable(result, nil).String(), `
provider   docker
container  mine
image      alpine
command    sh -c "echo hi" ""
workspace  bind
workdir
user
network
timeout    unlimited
terminal   no
env        none
`)
}

func TestTheSummaryOfALargeBatchIsCutShort(t *testing.T) {
	t.Parallel()
	text := renderTasks(make([]batch.Result, maxListedTasks+2))
	Equal(t, "lines", strings.Count(text, "\n"), 1+maxListedTasks+1)
	Contains(t, text, "\nand 2 more\n")
}
