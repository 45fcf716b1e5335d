package batch

import (
	"fmt"
	"io"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Outcome is the result of a whole batch. The caller must call Close.
type Outcome struct {
	Tasks      []Result `json:"tasks"`
	Summary    Summary  `json:"summary"`
	ReportPath string   `json:"reportPath"`
	// Received is the signal that stopped the batch, if one did.
	Received tunnel.Signal `json:"-"`

	// sessionLog is nil unless the batch is detached.
	sessionLog io.Closer
}

// Succeeded reports whether every task completed.
func (o Outcome) Succeeded() bool { return len(o.Tasks) > 0 && o.Summary.Succeeded == len(o.Tasks) }

// ExitCode returns the code that parallel-cc exits with.
func (o Outcome) ExitCode() int {
	switch {
	case o.Received != 0:
		return o.Received.ExitCode()
	case o.Succeeded():
		return 0
	}
	return 1
}

// Close closes the log of a detached batch. Call it after the last message about the batch, so that the log has that
// message too.
func (o Outcome) Close() {
	if o.sessionLog != nil {
		_ = o.sessionLog.Close()
	}
}

// Summary holds the totals of a batch. Its durations are in milliseconds, and cover only this run of a resumed batch.
type Summary struct {
	TotalDuration int64 `json:"totalDuration"`
	// SequentialDuration is the sum of the tasks' durations.
	SequentialDuration int64 `json:"sequentialDuration"`
	TimeSaved          int64 `json:"timeSaved"`
	Succeeded          int   `json:"successCount"`
	Failed             int   `json:"failureCount"`
	Cancelled          int   `json:"cancelledCount"`
	Files              int   `json:"totalFilesChanged"`
	// Cost includes the earlier runs of a resumed batch, and their failed attempts.
	Cost    float64     `json:"totalCost"`
	BatchID provider.ID `json:"batchId"`
}

// summarize fills in the fields of a Summary that follow from the tasks alone.
func summarize(tasks []Result) Summary {
	var s Summary
	for _, t := range tasks {
		switch t.Status {
		case Completed:
			s.Succeeded++
		case Failed:
			s.Failed++
		case Cancelled:
			s.Cancelled++
		}
		s.Files += t.Files
		if !t.Earlier {
			s.SequentialDuration += t.Duration
		}
	}
	return s
}

// FormatDuration formats a duration in milliseconds: to a tenth of a second below a minute, and otherwise to a second.
func FormatDuration(milliseconds int64) string {
	duration := time.Duration(milliseconds) * time.Millisecond
	if duration >= time.Minute {
		return duration.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", float64(milliseconds)/1000)
}
