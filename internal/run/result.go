package run

import (
	"cmp"
	"errors"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
)

// Result is what is known of a run or an exec, even one that failed. The caller must call Close.
type Result struct {
	// Session is empty if the run failed before it had a session.
	Session provider.ID
	// Sandbox is the provider's own name for the sandbox.
	Sandbox string
	Plan    Plan
	supervise.Outcome
	// Conclusion is what an agent with a prompt said at its end, if it got that far.
	Conclusion *agent.Conclusion
	Changes    sandbox.Changes
	Delivered  deliver.Result
	// Traffic is nil for a run that had no proxy and looked up no host.
	Traffic *proxy.Traffic
	// Spend is nil for a run that costs nothing.
	Spend *budget.Spend
	Ports []forward.Port

	sessionLog *session.Log
	// announced means that Caller.OnDetach was called.
	announced bool
	// listeners is set if the ports stay open for Runner.ForwardKept.
	listeners *forward.Set
}

// KeepsForwarding reports whether the caller should go on with Runner.ForwardKept.
func (r Result) KeepsForwarding() bool { return r.listeners != nil }

// Close closes the session's log. Call it after the last message about the run, so that the log has that message too.
func (r Result) Close() {
	if r.sessionLog != nil {
		_ = r.sessionLog.Close()
	}
}

// end returns what is recorded of the run. err is parallel-cc's own failure, if any.
func (r Result) end(err error) session.End {
	end := session.End{At: time.Now().UTC(), ExitCode: r.ExitCode, StoredReason: r.Reason}
	if r.Succeeded() {
		err = cmp.Or(err, r.Delivered.Err)
	}
	if err == nil {
		return end
	}
	end.ExitCode = supervise.ExitFailure
	if interrupted, ok := errors.AsType[signals.InterruptedError](err); ok {
		end.ExitCode = interrupted.Signal.ExitCode()
	}
	if !r.CutShort() {
		end.StoredReason = supervise.ReasonOf(err)
	}
	return end
}

// withCause puts the cause of a command's early end before a later failure, which usually follows from that cause.
func (r Result) withCause(later error) error {
	if later == nil || !r.CutShort() {
		return later
	}
	return errors.Join(r.Problem, later)
}
