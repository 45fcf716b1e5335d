package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/sandbox"
)

// recentRuns is how many finished runs the list shows on a terminal, unless the user asks for more.
const recentRuns = 5

// printListForTerminal shows what is live, then what is pending, and then finished runs, each with the newest first.
func printListForTerminal(out output, sessions []sandbox.Status, showAll bool) error {
	const live, pending, finished = 0, 1, 2
	rank := func(s sandbox.Status) int {
		switch {
		case s.IsLive():
			return live
		case s.Pending || !s.Finished:
			return pending
		}
		return finished
	}
	sorted := slices.Clone(sessions)
	slices.SortStableFunc(sorted, func(a, b sandbox.Status) int { return rank(a) - rank(b) })
	shown := sorted
	firstFinished := slices.IndexFunc(sorted, func(s sandbox.Status) bool { return rank(s) == finished })
	if firstFinished >= 0 && !showAll {
		shown = sorted[:min(firstFinished+recentRuns, len(sorted))]
	}
	if err := withPorts(listTable(shown, time.Now()), shown).print(out.stdout); err != nil {
		return err
	}
	if hidden := len(sorted) - len(shown); hidden > 0 {
		out.log.Infof("%s not shown; see them with --all", countOf(hidden, "older finished run"))
	}
	return nil
}

// withPorts adds a column to the table of sessions.
func withPorts(rows table, sessions []sandbox.Status) table {
	column := slices.Index(rows[0], "COMMAND")
	rows[0] = slices.Insert(rows[0], column, "PORTS")
	for i, s := range sessions {
		var ports []string
		for _, port := range s.Ports {
			ports = append(ports, fmt.Sprintf("%d:%d", port.HostPort, port.Port))
		}
		rows[i+1] = slices.Insert(rows[i+1], column, cmp.Or(strings.Join(ports, ","), "-"))
	}
	return rows
}
