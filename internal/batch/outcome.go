package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/tunnel"
)

// Status is how a task stands.
type Status string

// A task ends in one of the last three. One that is Cancelled never had a sandbox.
const (
	Waiting   Status = "waiting"
	Starting  Status = "starting"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Result is one task's. It has the keys of the TypeScript parallel-cc first.
type Result struct {
	TaskID      string  `json:"taskId"`
	Description string  `json:"description"`
	Status      Status  `json:"status"`
	Duration    int64   `json:"duration"` // milliseconds
	Files       int     `json:"filesChanged"`
	OutputPath  string  `json:"outputPath"`
	Error       string  `json:"error,omitempty"`
	Cost        float64 `json:"costEstimate"`
	Details
	PatchPath string `json:"patchPath,omitempty"`
	// Earlier means that it completed before this run, which resumed the batch.
	Earlier bool `json:"earlier,omitempty"`

	latest string
}

// Details are what a task's metadata.json has too.
type Details struct {
	// ExitCode is -1 if the command did not run to an end of its own.
	ExitCode    int         `json:"exitCode"`
	Hint        string      `json:"hint,omitempty"`
	SessionID   provider.ID `json:"sessionId,omitempty"`
	Name        string      `json:"name,omitempty"`
	Branch      string      `json:"branch,omitempty"`
	PullRequest string      `json:"prUrl,omitempty"`
	// Pending means that its work was left for `sandbox apply`.
	Pending bool `json:"pending,omitempty"`
	Kept    bool `json:"kept,omitempty"`
	// RiskyFiles are those of an agent's changes that the host may later run or obey.
	RiskyFiles []string `json:"riskyFiles,omitempty"`
}

func (r *Result) fail(err error) { r.Status, r.Error, r.Hint = Failed, err.Error(), hint.Of(err) }

func (r *Result) cancel(reason error) {
	r.fail(reason)
	r.Status, r.ExitCode = Cancelled, -1
}

// take judges a run. stopped is why the batch has asked its tasks to end, if it has.
func (r *Result) take(ran run.Result, err, stopped error) {
	export := exportOf(ran)
	r.Status, r.Files = Completed, export.Files
	r.Details = Details{
		ExitCode: ran.ExitCode, SessionID: ran.Session, Branch: ran.Delivered.Branch, PullRequest: ran.Delivered.PullRequest,
		Pending: ran.Changes.Pending, Kept: ran.Changes.Kept,
	}
	if ran.Changes.Review != nil {
		r.RiskyFiles = ran.Changes.Review.Risky
	}
	if err != nil {
		r.ExitCode = -1
	}
	_, interrupted := errors.AsType[signals.InterruptedError](errors.Join(err, export.Err))
	switch {
	case interrupted || ran.Reason == session.Interrupted:
		r.fail(cmp.Or(stopped, errKilled))
	case err != nil:
		r.fail(err)
	case !ran.Succeeded():
		r.fail(cmp.Or(ran.Problem, fmt.Errorf("the command exited with %d", ran.ExitCode)))
	case export.Err != nil:
		r.fail(hint.With(fmt.Errorf("its results could not be written: %w", export.Err), "`parallel-cc sandbox diff "+ran.Session.Short()+"` still shows them"))
	case ran.Delivered.Err != nil:
		r.fail(ran.Delivered.Err)
	}
}

// exportOf returns the zero value for a task that never got as far as exporting its changes.
func exportOf(ran run.Result) sandbox.Export {
	if ran.Changes.Export == nil {
		return sandbox.Export{}
	}
	return *ran.Changes.Export
}

// Summary adds the tasks up. Its durations are in milliseconds.
type Summary struct {
	TotalDuration      int64       `json:"totalDuration"`
	SequentialDuration int64       `json:"sequentialDuration"`
	TimeSaved          int64       `json:"timeSaved"`
	Succeeded          int         `json:"successCount"`
	Failed             int         `json:"failureCount"`
	Cancelled          int         `json:"cancelledCount"`
	Files              int         `json:"totalFilesChanged"`
	Cost               float64     `json:"totalCost"`
	BatchID            provider.ID `json:"batchId"`
}

// Outcome is what came of a batch.
type Outcome struct {
	Tasks      []Result `json:"tasks"`
	Summary    Summary  `json:"summary"`
	ReportPath string   `json:"reportPath"`
	// Received is the signal that stopped it, if one did.
	Received tunnel.Signal `json:"-"`

	log io.Closer
}

// Succeeded reports whether every task completed.
func (o Outcome) Succeeded() bool { return len(o.Tasks) > 0 && o.Summary.Succeeded == len(o.Tasks) }

// ExitCode is the program's.
func (o Outcome) ExitCode() int {
	switch {
	case o.Received != 0:
		return o.Received.ExitCode()
	case o.Succeeded():
		return 0
	}
	return 1
}

// Close ends the log of a detached batch, once all that there is to say of it has been said.
func (o Outcome) Close() {
	if o.log != nil {
		_ = o.log.Close()
	}
}

func (b *batch) outcome(took time.Duration) Outcome {
	o := Outcome{Tasks: b.snapshot(), ReportPath: b.results.reportFile(), Received: b.received}
	o.Summary = summarize(o.Tasks)
	o.Summary.TotalDuration, o.Summary.BatchID, o.Summary.Cost = took.Milliseconds(), b.results.id(b.group.Dir().ID()), b.pool.Spent()
	o.Summary.TimeSaved = max(0, o.Summary.SequentialDuration-o.Summary.TotalDuration)
	return o
}

func summarize(tasks []Result) (s Summary) {
	for _, t := range tasks {
		switch t.Status {
		case Completed:
			s.Succeeded++
		case Failed:
			s.Failed++
		case Cancelled:
			s.Cancelled++
		}
		if s.Files += t.Files; !t.Earlier {
			s.SequentialDuration += t.Duration
		}
	}
	return s
}

// Span puts milliseconds in words.
func Span(milliseconds int64) string {
	if milliseconds >= 60_000 {
		return (time.Duration(math.Round(float64(milliseconds)/1000)) * time.Second).String()
	}
	return fmt.Sprintf("%.1fs", float64(milliseconds)/1000)
}
