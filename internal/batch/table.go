package batch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fatih/color"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/terminal"
)

// renderTable returns the lines of the progress table, cut to fit a screen of the given size.
func renderTable(tasks []Result, spent float64, height, width int, palette terminal.Palette) []string {
	const headerAndFooter = 2
	shown := chooseRows(tasks, max(height-headerAndFooter, 0))
	idWidth := len(taskID(len(tasks)))
	formatRow := func(id string, status Status, duration, cost, latest string) string {
		row := fmt.Sprintf("%-*s  %-9s  %7s  %8s  %s", idWidth, id, status, duration, cost, latest)
		return fmt.Sprintf("%.*s", width, row)
	}

	lines := []string{palette.Paint(formatRow("TASK", "STATE", "TIME", "COST", "LATEST OUTPUT"), color.Bold)}
	for _, t := range shown {
		duration := "-"
		cost := "-"
		if t.Duration > 0 {
			duration = FormatDuration(t.Duration)
			cost = budget.Dollars(t.Cost)
		}
		latest := terminal.Fit(terminal.WithoutColour(cmp.Or(t.Error, t.latestLine, t.Description)), width)
		lines = append(lines, palette.Paint(formatRow(t.TaskID, t.Status, duration, cost, latest), colourOf(t.Status)))
	}

	s := summarize(tasks)
	footer := fmt.Sprintf("%d of %d completed, %d failed, %s spent", s.Succeeded, len(tasks),
		s.Failed, budget.Dollars(spent))
	if hidden := len(tasks) - len(shown); hidden > 0 {
		footer += fmt.Sprintf("; %d not shown", hidden)
	}
	return append(lines, terminal.Fit(footer, width))
}

// chooseRows returns at most limit tasks, in their own order. It prefers those that are under way.
func chooseRows(tasks []Result, limit int) []Result {
	var indexes []int
	for _, status := range []Status{Running, Starting, Failed, Waiting, Completed, Cancelled} {
		for i := range tasks {
			if tasks[i].Status == status && len(indexes) < limit {
				indexes = append(indexes, i)
			}
		}
	}
	slices.Sort(indexes)
	rows := make([]Result, len(indexes))
	for row, i := range indexes {
		rows[row] = tasks[i]
	}
	return rows
}

func colourOf(status Status) color.Attribute {
	switch status {
	case Completed:
		return color.FgGreen
	case Failed:
		return color.FgRed
	case Waiting, Cancelled:
		return color.Faint
	}
	return color.Reset
}
