package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// The exit codes of our own, as timeout(1) and the shells use them.
const (
	ExitTimeout       = 124
	ExitFailure       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

var errTimedOut = errors.New("timed out")

// Outcome is how a command ended.
type Outcome struct {
	// Reason is empty if no command was started.
	Reason   session.EndReason
	ExitCode int
	Duration time.Duration
	Signal   tunnel.Signal // that killed it, if one did
	// Received is the last signal that asked us to end, if one did.
	Received tunnel.Signal
	// Conclusion is what an agent with a prompt said at its end, if it got there.
	Conclusion *agent.Conclusion
	OOMKilled  bool
	// Problem explains an ExitCode that is our doing, and may carry a hint.
	Problem error
	// Interrupted is set if the user's Ctrl-C killed it. InRawMode is set if it
	// failed after a Ctrl-C that reached no other process of the job.
	Interrupted, InRawMode bool
}

// end decides why the command ended, and makes its exit code agree.
func (s *supervisor) end(started time.Time) (Outcome, error) {
	o, err := s.conclude(time.Since(started))
	o.Received = s.received
	if s.haltedBy == nil && len(s.halted()) > 0 {
		s.haltedBy = <-s.halted()
	}
	lost := errors.Is(err, client.ErrLost)
	exit, _ := s.process.Exited()
	shutdown := s.shutdownCause(started, lost || exit.Stopping)
	if shutdown == nil && exit.Stopping { // it has been resumed since, while this process was stopped
		shutdown = endError{errors.New("the sandbox was stopped"), session.SandboxStopped}
	}
	switch {
	case s.haltedBy != nil && o.Received == 0:
		o.Reason = reasonOf(s.haltedBy)
		o.ExitCode, o.Signal, o.Problem = ExitFailure, 0, s.haltedBy
	case err != nil && (!lost || shutdown == nil):
		o.Reason = reasonOf(err)
	case o.Reason == session.TimedOut:
	case shutdown != nil:
		o.blameShutdown(shutdown, lost)
		err = nil
	case s.wasInterrupted():
		o.Reason = session.Interrupted
	default:
		o.Reason = session.Exited
	}
	if s.narration != nil {
		_, abandoned := s.process.Wait()
		o = s.narration.judge(o, abandoned == nil)
	}
	return o, err
}

// wasInterrupted includes a Ctrl-C in raw mode, which reaches the command as a key.
func (s *supervisor) wasInterrupted() bool {
	return s.received != 0 || s.lostOutput != 0 || (s.keys != nil && s.keys.interrupted.Load())
}

// blameShutdown makes a failure of a command whose sandbox was stopped under it.
// lost means that its exit status never arrived.
func (o *Outcome) blameShutdown(cause error, lost bool) {
	o.Reason = reasonOf(cause)
	o.Problem = cause
	switch {
	case o.Reason == session.TimedOut:
		o.ExitCode = ExitTimeout
	case lost:
		o.ExitCode = ExitFailure
	case o.ExitCode == 0:
		o.ExitCode = tunnel.SIGTERM.ExitCode()
	}
}

func (s *supervisor) conclude(duration time.Duration) (Outcome, error) {
	exit, err := s.process.Wait()
	o := Outcome{ExitCode: exit.Code, Duration: duration, Signal: exit.Signal, OOMKilled: exit.OOMKilled}
	switch failure, failed := errors.AsType[*tunnel.Failure](err); {
	case s.outputErr != nil:
		return o, s.outputErr
	case exit.TimedOut || errors.Is(err, errTimedOut):
		o.ExitCode, o.Reason = ExitTimeout, session.TimedOut
		o.Problem = hint.New(fmt.Sprintf("the command timed out after %s", s.Config.Sandbox.Timeout), "allow it longer with --timeout")
	case errors.Is(err, errForced) || (err == nil && s.lostOutput != 0):
		o.Signal = cmp.Or(s.received, s.lostOutput)
		o.ExitCode = o.Signal.ExitCode()
	case failed:
		return s.explainFailure(o, failure)
	case errors.Is(err, client.ErrLost) && hint.Of(err) == "" && s.Provider.Capabilities().Remote:
		return o, hint.With(err, "the connection may have broken; a remote sandbox also ends its command once it has heard nothing from this machine for 45 seconds, as after Ctrl-Z or sleep")
	case errors.Is(err, client.ErrLost) && hint.Of(err) == "":
		return o, hint.With(err, "it may have been removed, or run out of memory, or its engine may have stopped; see `parallel-cc doctor`")
	case err != nil:
		return o, s.explainLostMount(err)
	default:
		o.Problem = s.explainLimits(exit)
	}
	o.InRawMode = s.keys != nil && s.keys.interrupted.Load() && o.ExitCode != 0 && o.Reason != session.TimedOut
	o.Interrupted = o.Signal == tunnel.SIGINT && (s.received == tunnel.SIGINT || o.InRawMode)
	return o, nil
}

func (s *supervisor) explainFailure(o Outcome, failure *tunnel.Failure) (Outcome, error) {
	switch failure.Reason {
	case tunnel.NotFound:
		o.ExitCode = ExitNotFound
		o.Problem = hint.With(failure, s.notFoundRemedy(failure))
	case tunnel.NotExecutable:
		o.ExitCode, o.Problem = ExitNotExecutable, hint.With(failure, "check its mode, and that it is built for the image's system")
	case tunnel.BadDirectory:
		return o, hint.With(failure, "name a directory that exists there with --workdir")
	default:
		return o, failure
	}
	return o, nil
}

func (s *supervisor) notFoundRemedy(failure *tunnel.Failure) string {
	if strings.Contains(failure.Message, `\r"`) {
		return "the script has Windows line ends; convert them"
	}
	can := s.Provider.Capabilities()
	if len(s.Args) > 0 && s.Args[0] == agent.Program {
		return s.origin() + " lacks Claude Code; " + agent.MissingRemedy(can)
	}
	if len(s.Args) > 0 && filepath.IsAbs(s.Args[0]) {
		program, _ := fsutil.Resolve(s.Args[0])
		if name, inside := fsutil.Within(s.Checkout.Top, program); inside {
			return "inside, that file is " + path.Join(provider.WorkspaceDir, name) + "; a relative path works in both places"
		}
	}
	if !can.Images {
		return "the sandbox has this machine's system directories, and the programs on PATH; --mount shows it others"
	}
	if s.joined != nil || s.Container != "" {
		return "programs come from the container, not from this machine"
	}
	return fmt.Sprintf("programs come from the image %s, not from this machine; choose one with %s", s.plan.Image, cmp.Or(s.Config.ImageFlag, "--image"))
}

func (s *supervisor) explainLimits(exit tunnel.Exit) error {
	if meter := s.Provider.Features().Meter; meter != nil && (exit.OOMKilled || exit.PidsExhausted) && (s.shared || s.joined != nil) {
		ctx, cancel := context.WithTimeout(context.Background(), guestSlack)
		defer cancel()
		if now, err := meter.Measure(ctx, s.session.ID); err == nil { // `sandbox update` may have changed them
			s.plan.Memory, s.plan.Pids = now.MemoryLimit, now.PidsLimit
		}
	}
	switch {
	case exit.OOMKilled && s.plan.Memory > 0:
		return hint.New(
			"out of memory: a process was killed at the sandbox's memory limit of "+units.BytesSize(float64(s.plan.Memory)),
			fmt.Sprintf("raise the limit, as with --memory %dm", 2*s.plan.Memory>>20))
	case exit.OOMKilled:
		return hint.New("out of memory: the engine's machine killed a process of the sandbox", "give that machine more memory")
	case exit.PidsExhausted && exit.Code != 0:
		return hint.New(fmt.Sprintf("the sandbox reached its limit of %d processes and threads", s.plan.Pids), "raise the limit with --pids")
	}
	return nil
}
