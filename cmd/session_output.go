package cmd

import (
	"fmt"
	"strings"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// execDocument describes a command of `sandbox exec --detach`.
type execDocument struct {
	PID       int               `json:"pid"`
	Program   string            `json:"program"`
	Status    budget.Status     `json:"status"`
	StartedAt string            `json:"startedAt"`
	EndedAt   string            `json:"endedAt,omitempty"`
	ExitCode  *int              `json:"exitCode,omitempty"`
	EndReason session.EndReason `json:"endReason,omitempty"`
}

func newExecDocuments(execs []sandbox.ExecStatus) []execDocument {
	var documents []execDocument
	for _, exec := range execs {
		document := execDocument{
			PID:       exec.PID,
			Program:   exec.Program,
			Status:    exec.Status,
			StartedAt: timestamp(exec.StartedAt),
		}
		if end := exec.End; end != nil {
			document.EndedAt = timestamp(end.At)
			document.ExitCode = &end.ExitCode
			document.EndReason = end.Reason()
		}
		documents = append(documents, document)
	}
	return documents
}

func countFailedExecs(execs []sandbox.ExecStatus) int {
	count := 0
	for _, exec := range execs {
		if exec.Status == budget.Failed || exec.Status == budget.TimedOut {
			count++
		}
	}
	return count
}

// describeResult sums up a session's commands and pending changes. It returns "" if there is nothing to say yet.
func describeResult(s sandbox.Status) string {
	if s.LoadErr != nil {
		return "damaged record"
	}
	var parts []string
	if s.Command != budget.Running && s.Command != sandbox.Initializing {
		parts = append(parts, describeCommandStatus(s.Command, s.End))
	}
	if failed := countFailedExecs(s.Execs); failed > 0 {
		parts = append(parts, countOf(failed, "failed exec"))
	}
	if s.Pending {
		parts = append(parts, "pending changes")
	}
	if s.NeedsRecovery() {
		parts = append(parts, "not recovered yet")
	}
	return strings.Join(parts, ", ")
}

// describeCommandStatus puts one command's status in words. end is nil if no end was recorded.
func describeCommandStatus(status budget.Status, end *session.End) string {
	switch {
	case status != budget.Failed || end == nil:
		return strings.ToLower(string(status))
	case end.Reason() == session.Exited, end.Reason() == session.Errored:
		return fmt.Sprintf("failed (%d)", end.ExitCode)
	}
	return fmt.Sprintf("failed (%s)", end.Reason())
}
