package batch

import (
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

func (r *results) writeReport(o Outcome) error {
	if err := fsutil.WriteAtomic(r.reportFile(), []byte(report(o, time.Now())), 0o644); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

// report is the Markdown of the TypeScript parallel-cc, and then where each result is.
func report(o Outcome, now time.Time) string {
	var text strings.Builder
	row := func(cells ...string) { text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	table := func(title string, columns ...string) {
		text.WriteString("\n## " + title + "\n\n")
		row(columns...)
		text.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
	}
	s := o.Summary
	fmt.Fprintf(&text, "# Parallel Execution Summary\n\n**Batch ID:** %s\n\n**Generated:** %s\n", s.BatchID, now.UTC().Format(time.RFC3339))

	table("Statistics", "Metric", "Value")
	row("Total Tasks", fmt.Sprint(len(o.Tasks)))
	row("Successful", fmt.Sprint(s.Succeeded))
	row("Failed", fmt.Sprint(s.Failed))
	row("Cancelled", fmt.Sprint(s.Cancelled))
	row("Total Duration", Span(s.TotalDuration))
	row("Sequential Duration", Span(s.SequentialDuration))
	row("Time Saved", Span(s.TimeSaved))
	row("Total Files Changed", fmt.Sprint(s.Files))
	row("Total Cost", budget.Dollars(s.Cost))

	table("Task Results", "Task", "Description", "Status", "Duration", "Files", "Cost")
	var review, failures strings.Builder
	for _, t := range o.Tasks {
		row(t.TaskID, plain(terminal.Headline(t.Description, 40)), string(t.Status), Span(t.Duration), fmt.Sprint(t.Files), budget.Dollars(t.Cost))
		if places := t.places(); len(places) > 0 {
			fmt.Fprintf(&review, "- %s: %s\n", t.TaskID, strings.Join(places, "; "))
		}
		if t.Status == Failed {
			fmt.Fprintf(&failures, "\n### %s\n\n%s", t.TaskID, github.Verbatim(terminal.Escape(t.Error+"\n"+t.Hint)))
		}
	}
	if review.Len() > 0 {
		text.WriteString("\n## Review\n\nRun `git apply` from the top of the checkout: elsewhere it leaves files out.\n\n" + review.String())
	}
	if failures.Len() > 0 {
		text.WriteString("\n## Errors\n" + failures.String())
	}
	return text.String()
}

// places says, in Markdown, where a task's work is.
func (r Result) places() (places []string) {
	if r.PatchPath != "" {
		places = append(places, fmt.Sprintf("[patch](%s/%s)", r.TaskID, workspace.PatchFile))
	}
	if r.Pending {
		places = append(places, "parallel-cc sandbox apply "+plain(r.SessionID.Short()))
	}
	if r.Branch != "" {
		places = append(places, "branch "+plain(r.Branch))
	}
	if r.PullRequest != "" {
		places = append(places, "pull request "+plain(r.PullRequest))
	}
	if len(r.RiskyFiles) > 0 {
		places = append(places, "read first, since this machine may run or obey them: "+plain(workspace.SummarizeUpTo(20, r.RiskyFiles)))
	}
	return places
}

// plain keeps a text from being read as Markdown or HTML, or ending its cell.
// An address is kept from becoming a link.
func plain(text string) string {
	var escaped strings.Builder
	text = terminal.Escape(strings.Join(strings.Fields(text), " "))
	for i, r := range text {
		switch {
		case r == '<':
			escaped.WriteString("&lt;") // a backslash does not do for every renderer
		case r == '>':
			escaped.WriteString("&gt;")
		case r == '&':
			escaped.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]|~$@", r), strings.HasPrefix(text[i:], "://"), r == '.' && strings.HasSuffix(strings.ToLower(text[:i]), "www"):
			escaped.WriteString(`\` + string(r))
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
