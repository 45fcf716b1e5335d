package run

import (
	"fmt"
	"path"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/session"
)

// ExecStatus is how a command of `sandbox exec --detach` stands.
type ExecStatus struct {
	session.Exec
	Status budget.Status
}

func (h *Handle) execStatuses() []ExecStatus {
	var all []ExecStatus
	for _, exec := range h.Store.Execs(h.ID) {
		status := budget.Failed
		if exec.End != nil {
			status = statusOf(*exec.End)
		} else if exec.Running {
			status = budget.Running
		}
		all = append(all, ExecStatus{exec, status})
	}
	return all
}

// beginDetachedExec comes before the user is told that the command has started.
func (r *run) beginDetachedExec() {
	if r.joined == nil {
		return
	}
	program := "shell"
	if len(r.Args) > 0 {
		program = path.Base(r.Args[0])
	}
	exec, err := r.Store.BeginExec(r.session.ID, program)
	if err != nil {
		r.Log.Warnf("`parallel-cc sandbox status` will not show this command: %v", err)
		return
	}
	r.detachedExec = exec
}

// endDetachedExec records and logs the end of a command that nobody is waiting for.
func (r *run) endDetachedExec(result Result, err error) {
	exec := r.detachedExec
	if exec == nil {
		return
	}
	end := endOf(result, err)
	text := fmt.Sprintf("exited with %d", end.ExitCode)
	if end.Reason() != session.Exited {
		text = fmt.Sprintf("ended with %d (%s)", end.ExitCode, end.Reason())
	}
	r.Log.Infof("the detached command %s, run by process %d, %s", exec.Program, exec.PID, text)
	if err := exec.Finish(end); err != nil {
		r.Log.Warnf("its end could not be recorded, so it shows as failed: %v", err)
	}
}
