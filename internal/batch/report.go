package batch

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// renderReport returns the content of summary-report.md. Its two tables are those of the TypeScript parallel-cc.
func renderReport(o Outcome, now time.Time) string {
	heading := fmt.Sprintf("# Parallel Execution Summary\n\n**Batch ID:** %s\n\n**Generated:** %s\n",
		o.Summary.BatchID, now.UTC().Format(time.RFC3339))
	return heading + statisticsSection(o) + tasksSection(o.Tasks) + reviewSection(o.Tasks) + errorsSection(o.Tasks)
}

func statisticsSection(o Outcome) string {
	s := o.Summary
	return "\n## Statistics\n\n" +
		markdownHeader("Metric", "Value") +
		markdownRow("Total Tasks", strconv.Itoa(len(o.Tasks))) +
		markdownRow("Successful", strconv.Itoa(s.Succeeded)) +
		markdownRow("Failed", strconv.Itoa(s.Failed)) +
		markdownRow("Cancelled", strconv.Itoa(s.Cancelled)) +
		markdownRow("Total Duration", FormatDuration(s.TotalDuration)) +
		markdownRow("Sequential Duration", FormatDuration(s.SequentialDuration)) +
		markdownRow("Time Saved", FormatDuration(s.TimeSaved)) +
		markdownRow("Total Files Changed", strconv.Itoa(s.Files)) +
		markdownRow("Total Cost", budget.Dollars(s.Cost))
}

func tasksSection(tasks []Result) string {
	const maxDescription = 40 // characters
	var rows strings.Builder
	for _, t := range tasks {
		description := escapeMarkdown(terminal.Headline(t.Description, maxDescription))
		rows.WriteString(markdownRow(
			t.TaskID, description, string(t.Status), FormatDuration(t.Duration),
			strconv.Itoa(t.Files), budget.Dollars(t.Cost)))
	}
	header := markdownHeader("Task", "Description", "Status", "Duration", "Files", "Cost")
	return "\n## Task Results\n\n" + header + rows.String()
}

// reviewSection is empty if no task has left any changes.
func reviewSection(tasks []Result) string {
	var list strings.Builder
	for _, t := range tasks {
		if notes := reviewNotes(t); len(notes) > 0 {
			fmt.Fprintf(&list, "- %s: %s\n", t.TaskID, strings.Join(notes, "; "))
		}
	}
	if list.Len() == 0 {
		return ""
	}
	const advice = "To apply a patch, run `git apply` in the checkout's root directory. " +
		"In a subdirectory, git skips the files outside it."
	return "\n## Review\n\n" + advice + "\n\n" + list.String()
}

// reviewNotes says, in Markdown, where a task's changes are and which of them to read first.
func reviewNotes(t Result) []string {
	const maxRiskyFiles = 20
	var notes []string
	if t.PatchPath != "" {
		notes = append(notes, fmt.Sprintf("[patch](%s/%s)", t.TaskID, workspace.PatchFile))
	}
	if t.Pending {
		notes = append(notes, "apply with `parallel-cc sandbox apply "+escapeMarkdown(t.SessionID.Short())+"`")
	}
	if t.Branch != "" {
		notes = append(notes, "branch "+escapeMarkdown(t.Branch))
	}
	if t.PullRequest != "" {
		notes = append(notes, "pull request "+escapeMarkdown(t.PullRequest))
	}
	if len(t.RiskyFiles) > 0 {
		files := escapeMarkdown(workspace.SummarizeUpTo(maxRiskyFiles, t.RiskyFiles))
		notes = append(notes, "review these files first, "+
			"because tools on the host may run them or load them as configuration: "+files)
	}
	return notes
}

// errorsSection is empty if no task has failed.
func errorsSection(tasks []Result) string {
	var failures strings.Builder
	for _, t := range tasks {
		if t.Status == Failed {
			fmt.Fprintf(&failures, "\n### %s\n\n%s", t.TaskID, github.Verbatim(terminal.Escape(t.Error+"\n"+t.Hint)))
		}
	}
	if failures.Len() == 0 {
		return ""
	}
	return "\n## Errors\n" + failures.String()
}
