package batch

import (
	"cmp"
	"errors"
	"fmt"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

// Status is the state of a task.
type Status string

// A task ends as Completed, Failed or Cancelled. A task that is Cancelled never had a sandbox.
const (
	Waiting   Status = "waiting"
	Starting  Status = "starting"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// noExitCode stands for the exit code of a command that did not run to its end.
const noExitCode = -1

// errKilled is the failure of a task that was interrupted although the batch went on, as by `sandbox kill`.
var errKilled = errors.New("the task was killed")

// Result is what is known of one task. The keys of the TypeScript parallel-cc come first.
type Result struct {
	TaskID string `json:"taskId"`
	// Description is the task's prompt or command.
	Description string `json:"description"`
	Status      Status `json:"status"`
	// Duration is in milliseconds.
	Duration int64 `json:"duration"`
	// Files counts the changed files.
	Files int `json:"filesChanged"`
	// OutputPath is the task's directory. It is empty if the task has none.
	OutputPath string  `json:"outputPath"`
	Error      string  `json:"error,omitempty"`
	Cost       float64 `json:"costEstimate"`
	Details
	PatchPath string `json:"patchPath,omitempty"`
	// Earlier means that the task completed in an earlier run, which this run has resumed.
	Earlier bool `json:"earlier,omitempty"`

	// latestLine is the last line of output or progress of a task that has not ended.
	latestLine string
}

// Details holds the fields that a Result shares with the task's metadata.json.
type Details struct {
	// ExitCode is -1 if the command did not run to its end.
	ExitCode  int         `json:"exitCode"`
	Hint      string      `json:"hint,omitempty"`
	SessionID provider.ID `json:"sessionId,omitempty"`
	// Name is the name of the task's sandbox.
	Name        string `json:"name,omitempty"`
	Branch      string `json:"branch,omitempty"`
	PullRequest string `json:"prUrl,omitempty"`
	// Pending means that the task's changes were left for `sandbox apply`.
	Pending bool `json:"pending,omitempty"`
	// Kept means that the task's sandbox was not removed.
	Kept bool `json:"kept,omitempty"`
	// RiskyFiles lists the files among an agent's changes that the host may later run or obey.
	RiskyFiles []string `json:"riskyFiles,omitempty"`
}

func (r Result) failed(err error) Result {
	r.Status = Failed
	r.Error = err.Error()
	r.Hint = hint.Of(err)
	return r
}

func (r Result) cancelled(reason error) Result {
	r = r.failed(reason)
	r.Status = Cancelled
	r.ExitCode = noExitCode
	return r
}

// masked returns the result without secrets, for a report. Even an error may have one, if it quotes the task's output.
func (r Result) masked(masker *secret.Masker) Result {
	r.Description = masker.Mask(r.Description)
	r.Error = masker.Mask(r.Error)
	r.Hint = masker.Mask(r.Hint)
	return r
}

// withRun adds what a run returned. stopReason is why the batch has asked its tasks to end, or nil if it has not.
func (r Result) withRun(ran run.Result, runErr, stopReason error) Result {
	r.Status = Completed
	r.Files = exportOf(ran).Files
	r.Details = Details{
		ExitCode:    ran.ExitCode,
		SessionID:   ran.Session,
		Branch:      ran.Delivered.Branch,
		PullRequest: ran.Delivered.PullRequest,
		Pending:     ran.Changes.Pending,
		Kept:        ran.Changes.Kept,
	}
	if ran.Changes.Review != nil {
		r.RiskyFiles = ran.Changes.Review.Risky
	}
	if runErr != nil {
		r.ExitCode = noExitCode
	}
	if err := taskError(ran, runErr, stopReason); err != nil {
		return r.failed(err)
	}
	return r
}

// taskError returns the reason that a run does not complete its task, or nil if it does.
func taskError(ran run.Result, runErr, stopReason error) error {
	exportErr := exportOf(ran).Err
	switch {
	case signals.IsInterrupted(runErr) || signals.IsInterrupted(exportErr) || ran.Reason == session.Interrupted:
		return cmp.Or(stopReason, errKilled)
	case runErr != nil:
		return runErr
	case !ran.Succeeded():
		return cmp.Or(ran.Problem, fmt.Errorf("the command exited with code %d", ran.ExitCode))
	case exportErr != nil:
		return hint.With(fmt.Errorf("the task's results could not be written: %w", exportErr),
			"`parallel-cc sandbox diff "+ran.Session.Short()+"` still shows its changes")
	}
	return ran.Delivered.Err
}

// exportOf returns the zero value for a task that never got as far as exporting its changes.
func exportOf(ran run.Result) sandbox.Export {
	if ran.Changes.Export == nil {
		return sandbox.Export{}
	}
	return *ran.Changes.Export
}
