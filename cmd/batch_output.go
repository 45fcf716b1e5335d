package cmd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// maxListedTasks bounds the rows and the errors in a batch's summary. The report file has every task.
const maxListedTasks = 50

type batchDocument struct {
	outcome
	batch.Outcome
}

type batchStartedDocument struct {
	Success    bool        `json:"success"`
	SessionID  provider.ID `json:"sessionId"`
	Detached   bool        `json:"detached"`
	PID        int         `json:"pid"`
	ReportPath string      `json:"reportPath"`
}

// printBatchStarted reports a batch that goes on in the background. It ignores a failed write, because `sandbox list`
// still finds the batch.
func printBatchStarted(stdout io.Writer, asJSON bool, id provider.ID, reportPath string) {
	if !asJSON {
		fmt.Fprintln(stdout, id)
		return
	}
	_ = printJSON(stdout, batchStartedDocument{
		Success:    true,
		SessionID:  id,
		Detached:   true,
		PID:        os.Getpid(),
		ReportPath: reportPath,
	})
}

// printBatchOutcome prints an error if any task did not complete, and the document if --json was given.
func printBatchOutcome(out output, result batch.Outcome) error {
	var failure error
	if !result.Succeeded() {
		incomplete := result.Summary.Failed + result.Summary.Cancelled
		failure = hint.New(fmt.Sprintf("%d of %d tasks did not complete", incomplete, len(result.Tasks)),
			"to run only those tasks again, repeat the command with --resume")
		out.printError(failure)
	}
	if !out.json {
		return nil
	}
	return printJSON(out.stdout, batchDocument{outcome: outcomeOf(failure), Outcome: result})
}

// printBatchSummary prints a table of the tasks, what the user can do next, and the errors of the failed tasks.
func printBatchSummary(log *terminal.Printer, result batch.Outcome) {
	summary := result.Summary
	log.Infof("%d of %d tasks completed in %s, at a cost of %s\n%sreport: %s",
		summary.Succeeded, len(result.Tasks), batch.FormatDuration(summary.TotalDuration), budget.Dollars(summary.Cost),
		renderTasks(result.Tasks), result.ReportPath)

	leftPending := func(task batch.Result) bool { return task.Pending && !task.Earlier }
	if i := slices.IndexFunc(result.Tasks, leftPending); i >= 0 {
		log.Infof("each task's changes are pending until you apply or discard them. For %s:\n"+
			"review:  `parallel-cc sandbox diff %s`\n"+
			"apply:   `parallel-cc sandbox apply %[2]s`\n"+
			"discard: `parallel-cc sandbox discard %[2]s`", result.Tasks[i].TaskID, result.Tasks[i].SessionID.Short())
	}
	if slices.ContainsFunc(result.Tasks, func(task batch.Result) bool { return task.Kept && !task.Earlier }) {
		log.Tipf("the sandboxes are kept; to remove them, run "+
			"`parallel-cc sandbox kill $(parallel-cc sandbox list --ids --label batch=%s)`",
			summary.BatchID)
	}
	if result.Received == 0 { // After a signal, the errors would only say that the tasks were interrupted.
		printTaskErrors(log, result.Tasks)
	}
}

func renderTasks(tasks []batch.Result) string {
	const headlineLength = 40
	rows := table{{"TASK", "STATE", "TIME", "FILES", "COST", "SANDBOX", "RESULT"}}
	for _, task := range tasks[:min(len(tasks), maxListedTasks)] {
		headline := terminal.Headline(cmp.Or(task.Error, task.Description), headlineLength)
		rows.add(
			task.TaskID,
			string(task.Status),
			batch.FormatDuration(task.Duration),
			strconv.Itoa(task.Files),
			budget.Dollars(task.Cost),
			cmp.Or(task.Name, "-"),
			cmp.Or(task.PullRequest, task.Branch, headline),
		)
	}
	if len(tasks) > maxListedTasks {
		return fmt.Sprintf("%sand %d more\n", rows, len(tasks)-maxListedTasks)
	}
	return rows.String()
}

func printTaskErrors(log *terminal.Printer, tasks []batch.Result) {
	printed := 0
	for _, task := range tasks {
		if task.Status == batch.Failed && printed < maxListedTasks {
			log.Error(task.TaskID+": "+task.Error, task.Hint)
			printed++
		}
	}
}
