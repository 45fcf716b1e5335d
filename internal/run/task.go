package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Task makes a run one of a batch. It works on a copy of the group's snapshot,
// its work waits, and the batch stands between it and the user.
type Task struct {
	Group *Group
	// Number counts from 1. Text is the prompt or the shell command.
	Number         int
	Text           string
	Stdout, Stderr io.Writer
	// Signals stands in for this process's. TERM asks for an end and lets the work
	// come home, and KILL waits for neither.
	Signals chan os.Signal
	Share   *budget.Share
	// Up is called once there is a sandbox, and returns the directory for the patch and the files.
	Up func(id provider.ID) (dir string, err error)

	dir string
}

// Exported is what a task has left in its directory.
type Exported struct {
	Files int
	// Err is why they are not all there. Done means that there was an attempt.
	Err  error
	Done bool
}

// holdBack comes after the plan, which judges what the user has asked for.
func (r *Request) holdBack() { r.NoApply, r.Config.Sandbox.Workspace = true, config.WorkspaceCopy }

// taskBranch returns the name of a task's own branch.
func (r *run) taskBranch() string {
	name := r.Delivery.Branch
	if name == AutoBranch {
		name = r.autoName(r.Task.Group.began)
	}
	return fmt.Sprint(name, "-task-", r.Task.Number)
}

// export follows the collection of a task's work, which then goes on waiting.
func (r *run) export(ctx context.Context, result *Result) {
	if r.Task == nil {
		return
	}
	e := &result.Exported
	var warnings []string
	e.Files, warnings, e.Err = r.work.Export(ctx, r.Task.dir)
	for _, warning := range warnings {
		r.Log.Alertf("%s", warning)
	}
	if e.Done = true; r.shared {
		r.result.Pending = r.work.HasWork()
	} else {
		r.work.DropIfIdle()
	}
	if !r.work.UsedGit() {
		return
	}
	// Its commits may wait for longer than their base would last.
	e.Err = errors.Join(e.Err, r.work.Pin(ctx, string(r.session.ID)))
	if d := &result.Delivered; d.Branch != "" {
		landed, err := r.work.LandBranch(ctx, r.landing(false), d.Branch)
		r.result.Commits, r.result.Parked = landed.Commits, landed.Parked
		for _, parked := range landed.Parked {
			if parked.Repo == "." {
				err = hint.New(parked.Reason, "take the work with: "+parked.Command)
			}
		}
		if err != nil {
			d.Branch, d.Err = "", fmt.Errorf("the branch %s could not be made: %w", d.Branch, err)
		}
	}
}
