package cmd

import (
	"fmt"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// execDocument is a command of `sandbox exec --detach`.
type execDocument struct {
	PID       int               `json:"pid"`
	Program   string            `json:"program"`
	Status    budget.Status     `json:"status"`
	StartedAt string            `json:"startedAt"`
	EndedAt   string            `json:"endedAt,omitempty"`
	ExitCode  *int              `json:"exitCode,omitempty"`
	EndReason session.EndReason `json:"endReason,omitempty"`
}

func execDocuments(execs []sandbox.ExecStatus) []execDocument {
	var documents []execDocument
	for _, exec := range execs {
		document := execDocument{PID: exec.PID, Program: exec.Program, Status: exec.Status, StartedAt: timestamp(exec.StartedAt)}
		if end := exec.End; end != nil {
			document.EndedAt = timestamp(end.At)
			document.ExitCode = &end.ExitCode
			document.EndReason = end.Reason()
		}
		documents = append(documents, document)
	}
	return documents
}

// execRows shows the latest detached commands, and all that still run.
func execRows(execs []sandbox.ExecStatus) [][]string {
	const latest = 20
	var rows [][]string
	for i, exec := range execs {
		if exec.Running || i >= len(execs)-latest {
			text := fmt.Sprintf("%s: %s; process %d, started %s UTC", exec.Program, describeResult(exec.Status, exec.End), exec.PID, timestamp(exec.StartedAt))
			rows = append(rows, []string{"exec", text})
		}
	}
	return rows
}

func countFailed(execs []sandbox.ExecStatus) int {
	count := 0
	for _, exec := range execs {
		if exec.Status == budget.Failed || exec.Status == budget.TimedOut {
			count++
		}
	}
	return count
}
