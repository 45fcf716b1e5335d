package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

const (
	// echoTime is how soon a second INT is taken for a copy of the first:
	// wrappers such as timeout and npm pass on one that we also got ourselves.
	echoTime = 50 * time.Millisecond
	// pipeGrace is for a command that ignores SIGPIPE and has nobody to write to.
	pipeGrace = time.Second
	// guestSlack is how long the guest gets to end a command that timed out.
	guestSlack = 2 * time.Second
)

// errForced is the cause with which we abandon a command.
var errForced = errors.New("forced")

// supervisor stands between one command and the user's shell.
type supervisor struct {
	*run
	process   *client.Process
	keys      *keys      // nil unless stdin is a terminal
	narration *narration // nil unless there is a prompt
	force     context.CancelCauseFunc
	size      tunnel.Size
	// screen is set if the output is a terminal, which cannot be asked after a hang-up.
	screen map[*os.File]bool

	received      tunnel.Signal // the last that asked us to end
	lastInterrupt time.Time
	overdue       bool
	lostOutput    tunnel.Signal // what the loss of an output amounts to
	outputErr     error
	haltedBy      error // the budget
}

func (r *run) execute(ctx context.Context, signals *signals) (Outcome, error) {
	ctx, force := context.WithCancelCause(ctx)
	defer force(nil)
	s := &supervisor{run: r, force: force, screen: map[*os.File]bool{}}
	var jobEvents <-chan os.Signal
	if r.Task == nil {
		var stopWatching func()
		jobEvents, stopWatching = watchJob()
		defer stopWatching()
	}
	if !r.NoStdin && terminal.IsTerminal(r.Streams.In) {
		s.keys = &keys{Keyboard: terminal.OpenKeyboard(terminal.Streams{In: r.Streams.In, Out: r.stdout()}, r.plan.TTY)}
		defer s.keys.Close()
	}
	defer r.flushLog()
	defer r.publishPorts()()
	failed := make(chan outputError, 2)
	started := time.Now()
	s.process = r.box.Start(ctx, s.command(failed))

	var deadline <-chan time.Time
	if timeout := r.Config.Sandbox.Timeout; timeout > 0 {
		deadline = time.After(timeout)
	}
	for {
		select {
		case sig := <-signals.ending:
			s.askToEnd(Number(sig))
		case sig := <-jobEvents:
			s.followJob(jobSignal(sig))
		case <-s.process.Started():
			s.announce()
		case <-s.process.Stopped():
			s.followCommandStop()
		case <-s.process.IgnoredInterrupt():
			s.askToEnd(tunnel.SIGINT)
		case failure := <-failed:
			s.loseOutput(failure)
		case reason := <-r.halted():
			s.halt(reason)
		case reason := <-r.overspent:
			s.halt(reason)
		case <-deadline:
			deadline = s.checkDeadline()
		case <-s.process.Done():
			if len(s.process.Started()) > 0 {
				s.announce()
			}
			if len(failed) > 0 {
				s.loseOutput(<-failed)
			}
			s.checkLog()
			return s.end(started)
		}
	}
}

// checkLog fails a detached command that has lost output, since the log is the only place for it.
func (s *supervisor) checkLog() {
	if s.Detach == nil || s.Task != nil {
		return
	}
	if err := s.log.Err(); err != nil {
		s.outputErr = hint.With(fmt.Errorf("a part of the command's output is missing from its log: %w", err), "free some space in the state directory")
	}
}

func (s *supervisor) announce() {
	if s.Detach != nil {
		s.beginDetachedExec()
		s.Detach(s.newResult())
	}
}

// sinks returns where the command's streams go. merged means that it is one place.
func (s *supervisor) sinks(failed chan<- outputError) (stdout, stderr io.Writer, merged bool) {
	switch {
	case s.Task != nil:
		return s.logged(s.Task.Stdout), s.logged(s.Task.Stderr), s.Task.Stdout == s.Task.Stderr
	case s.Detach != nil:
		return s.log, s.log, true
	}
	report := func(failure outputError) { failed <- failure }
	return s.logged(&output{file: s.stdout(), failed: report}), s.logged(&output{file: s.Streams.Err, failed: report}), terminal.SameFile(s.stdout(), s.Streams.Err)
}

// halt ends a command that may spend no more.
func (s *supervisor) halt(reason error) {
	if s.haltedBy == nil {
		s.haltedBy = reason
		s.process.Signal(tunnel.SIGTERM)
		s.forceAfter(client.Grace)
	}
}

func (s *supervisor) command(failed chan<- outputError) client.Command {
	stdout, stderr, merged := s.sinks(failed)
	command := client.Command{
		Args: s.Args, Env: s.plan.commandEnv(), DefaultEnv: s.plan.defaultEnv, Dir: s.plan.Workdir,
		Umask: s.Umask, Timeout: s.Config.Sandbox.Timeout,
		Stdout: stdout, Lasting: s.Keep || (s.joined != nil && s.shared),
	}
	if !s.deadline.IsZero() {
		command.Timeout = max(time.Until(s.deadline), time.Millisecond)
	}
	if !merged {
		command.Stderr = stderr
	}
	if s.joined != nil {
		command.EnvFile = provider.RuntimeDir + "/" + envFile
	}
	if s.plan.Template != "" {
		command.PathFirst = template.BinDir
	}
	for _, file := range []*os.File{s.stdout(), s.Streams.Err} {
		s.screen[file] = terminal.IsTerminal(file)
	}
	if s.keys != nil {
		command.Stdin = s.keys
	} else if !s.NoStdin {
		command.Stdin = input{s.Streams.In, s.Log}
	}
	if s.Prompt != "" {
		s.narrate(&command, stderr)
	}
	if s.plan.TTY {
		s.size = s.screenSize()
		command.Terminal = &tunnel.Terminal{Size: s.size, Echo: s.keys != nil}
		command.DefaultEnv = append(command.DefaultEnv, "TERM=xterm")
	}
	return command
}

func (s *supervisor) screenSize() tunnel.Size {
	rows, cols := terminal.Size(s.stdout(), s.Streams.In)
	return tunnel.Size{Rows: uint16(rows), Cols: uint16(cols)}
}

func (s *supervisor) forceAfter(grace time.Duration) {
	time.AfterFunc(grace, func() { s.force(errForced) })
}

// askToEnd passes a signal on. A command may outlive one INT or any QUIT, since
// it may use them for something else; TERM and HUP it must obey.
func (s *supervisor) askToEnd(sig tunnel.Signal) {
	s.received = sig
	switch first := s.lastInterrupt.IsZero(); {
	case sig == tunnel.SIGKILL:
		s.force(errForced)
	case sig == tunnel.SIGTERM || sig == tunnel.SIGHUP:
		s.forceAfter(client.Grace)
	case sig != tunnel.SIGINT:
	case first:
		s.lastInterrupt = time.Now()
	case time.Since(s.lastInterrupt) < echoTime:
		return
	default:
		s.force(errForced)
	}
	s.process.Signal(sig)
}

// followJob makes the command do what the shell does to us.
func (s *supervisor) followJob(sig tunnel.Signal) {
	switch {
	case sig == tunnel.SIGTSTP && !terminal.UnderJobControl():
		return
	case sig == tunnel.SIGTSTP:
		if s.keys != nil {
			s.keys.Release()
		}
		s.process.SignalAndWait(sig, time.Second)
		terminal.StopSelf()
		return
	case sig == tunnel.SIGCONT && s.keys != nil:
		s.keys.Resume()
	}
	if size := s.screenSize(); s.plan.TTY && size != s.size {
		s.size = size
		s.process.Resize(size)
	}
	if sig != 0 {
		s.process.Signal(sig)
	}
}

// followCommandStop completes a Ctrl-Z that was typed in raw mode, and so
// reached only the command.
func (s *supervisor) followCommandStop() {
	switch {
	case s.keys == nil || !s.keys.Raw():
	case terminal.UnderJobControl():
		s.keys.Release() // before a script around us stops, and the shell takes over
		terminal.StopJob()
	default:
		s.process.Signal(tunnel.SIGCONT)
	}
}

// loseOutput ends a command whose output has nowhere to go.
func (s *supervisor) loseOutput(failure outputError) {
	errno, _ := errors.AsType[syscall.Errno](failure.error)
	switch {
	case isClosedPipe(errno) && failure.file != s.stdout():
		s.process.Signal(tunnel.SIGPIPE) // a command can do without its stderr
		return
	case isClosedPipe(errno):
		s.lostOutput = tunnel.SIGPIPE
		s.process.Signal(tunnel.SIGPIPE)
		s.forceAfter(pipeGrace)
		return
	case errno == syscall.EIO && s.screen[failure.file]:
		if s.received != tunnel.SIGHUP {
			s.askToEnd(tunnel.SIGHUP)
		}
		return
	}
	s.outputErr = hint.With(fmt.Errorf("the command's output was lost: %w", failure.error), "make room for it, or send it elsewhere")
	s.askToEnd(tunnel.SIGTERM)
}

// checkDeadline backs up the guest, which enforces the timeout, against a
// stalled engine or reader. It takes two steps, so that after we were stopped
// there is time to learn that the command had ended in time.
func (s *supervisor) checkDeadline() (next <-chan time.Time) {
	if !s.overdue {
		s.overdue = true
		return time.After(client.Grace + guestSlack)
	}
	if exit, exited := s.process.Exited(); !exited || exit.TimedOut {
		s.force(errTimedOut)
	}
	return nil
}
