package run

import (
	"context"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/session"
)

// mayKeepForwarding reports whether the ports of a detached run outlast its command. They do not if the user is still
// waiting for the command to start, or if the sandbox has been stopped, after which a restart needs the host's ports.
func (r Result) mayKeepForwarding(idle bool) bool {
	return r.Changes.Kept && (idle || r.announced) && r.Reason != session.Hibernated
}

// ForwardKept goes on forwarding the ports of a detached run whose sandbox is kept, for a server that the command has
// left running. It returns when the sandbox stops. It closes the result first, because the run itself is over.
func (r Runner) ForwardKept(ctx context.Context, job Job, result Result, caller Caller) error {
	result.Close()
	defer result.listeners.Close()
	return caller.Signals.Interrupt(ctx, func(ctx context.Context) error {
		manager := r.manager(0)
		handle := manager.Open(ctx, manager.State.Session(result.Session).ReadRecord())
		return handle.ForwardPorts(ctx, result.listeners, job.settings.PreviewURL, func([]forward.Port) {
			if job.Idle { // Otherwise the start of the command has detached this process.
				caller.OnDetach(result)
			}
		})
	})
}
