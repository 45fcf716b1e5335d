package run

import (
	"context"

	"parallel-cc/internal/forward"
)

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
