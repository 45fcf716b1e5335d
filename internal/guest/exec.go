//go:build linux

package main

import (
	"cmp"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// execution is an Exec call whose command has started.
type execution struct {
	call    *tunnel.Call
	spec    tunnel.Exec
	files   *commandFiles
	process *process
	outputs *commandOutputs
	// inputs feed the descriptors above 2 that the command reads.
	inputs []*inputCopier

	// interrupted is set when the host asks the command to end, or abandons the call.
	interrupted atomic.Bool
	// finished is set when the call is over. From then on, the command's pid may belong to another process.
	finished atomic.Bool
	// backgroundDone is nil unless background processes were left running. It is closed once they stop writing.
	backgroundDone <-chan struct{}
}

// execute runs the command of an Exec call to its end. It then kills
// the command's descendants, unless the request asks to keep them.
func (s *server) execute(call *tunnel.Call, descriptors *descriptorTable) (tunnel.Done, error) {
	if err := s.mounts.lostError(); err != nil {
		return tunnel.Done{}, err
	}
	eventsBefore := sandboxCgroup.limitEvents()
	e, err := s.startExecution(call, descriptors)
	if err != nil {
		return tunnel.Done{}, err
	}
	defer e.close()
	defer s.resolver.trackCommand(call, e.process.shimPid)()

	exit, err := e.wait()
	if err != nil {
		e.process.killTree()
		return tunnel.Done{}, cmp.Or(s.mounts.lostError(), err)
	}
	eventsAfter := sandboxCgroup.limitEvents()
	exit.OOMKilled = eventsAfter.oomKills > eventsBefore.oomKills
	exit.PidsExhausted = eventsAfter.refusedForks > eventsBefore.refusedForks
	exit.Stopping = s.stopping.Load()
	exit.LostMount = tunnel.Raw(s.mounts.lostPath())
	_ = call.SendEvent(tunnel.Event{Exit: &exit})
	return e.finish(exit), nil
}

// startExecution starts the command, and the goroutines that connect it to the call. They end when the call closes.
func (s *server) startExecution(call *tunnel.Call, descriptors *descriptorTable) (*execution, error) {
	spec := *call.Request.Exec
	imageEnv := s.packages.applyTo(os.Environ(), spec)
	env := withStandIns(withNodePreload(commandEnv(spec, imageEnv)))
	spec.Env = tunnel.Convert[tunnel.Raw](adaptEnv(env, spec.Inherited))
	spec.DefaultEnv = nil
	files, err := openCommandFiles(spec, descriptors)
	if err != nil {
		return nil, err
	}
	p, err := s.startProcess(spec, files.childFiles())
	files.closeChildEnds()
	if err != nil {
		files.close()
		return nil, err
	}
	// If a mount was lost just now, the watcher may have killed every process before this one started.
	if s.mounts.lostError() != nil {
		p.killTree()
	}
	_ = call.SendEvent(tunnel.Event{Started: true})

	e := &execution{call: call, spec: spec, files: files, process: p, outputs: startOutputs(call, files)}
	for _, d := range files.descriptors {
		if !d.isOutput {
			e.inputs = append(e.inputs, startInput(d))
		}
	}
	go files.copyInput(call.Pipes[0], e.reportIgnoredInterrupt)
	go e.handleControls()
	return e, nil
}

// reportIgnoredInterrupt tells the host if the Ctrl-C that is about to be typed will have no effect.
func (e *execution) reportIgnoredInterrupt() {
	if ignoresInterrupt(e.files.stdin, e.process.pid) {
		_ = e.call.SendEvent(tunnel.Event{IgnoredInterrupt: true})
	}
}

// handleControls carries out the host's messages. If the host closes the call early or is gone, it kills the command.
func (e *execution) handleControls() {
	for {
		control, err := e.call.NextControl()
		switch {
		case e.finished.Load():
			return
		case err != nil:
			e.interrupted.Store(true)
			e.endProcesses()
			e.call.Close()
			return
		case control.Resize != nil:
			e.files.resize(*control.Resize)
		case control.Signal != 0:
			if isTermination(control.Signal) {
				e.interrupted.Store(true)
			}
			e.process.signal(unix.Signal(control.Signal))
		}
	}
}

// isTermination reports whether a signal asks a command to end.
func isTermination(signal tunnel.Signal) bool {
	switch signal {
	case tunnel.SIGHUP, tunnel.SIGINT, tunnel.SIGQUIT, tunnel.SIGPIPE, tunnel.SIGTERM:
		return true
	default:
		return false
	}
}

// wait waits for the command to end, and enforces its timeout.
func (e *execution) wait() (tunnel.Exit, error) {
	cancelTimeout := e.startTimeout()
	status, err := e.process.wait(func() { _ = e.call.SendEvent(tunnel.Event{Stopped: true}) })
	timedOut := cancelTimeout()
	if err != nil {
		return tunnel.Exit{}, err
	}
	exit := tunnel.Exit{Code: status.ExitStatus(), TimedOut: timedOut}
	if status.Signaled() {
		exit.Signal = tunnel.Signal(status.Signal())
		exit.Code = exit.Signal.ExitCode()
	}
	return exit, nil
}

// startTimeout starts the command's timers. They run in the guest, so that they
// also fire while the host is suspended. cancel reports whether the time ran out.
func (e *execution) startTimeout() (cancel func() (timedOut bool)) {
	if e.spec.Timeout <= 0 {
		return func() bool { return false }
	}
	terminate := time.AfterFunc(e.spec.Timeout, func() { e.process.signal(unix.SIGTERM) })
	kill := time.AfterFunc(e.spec.Timeout+e.spec.Grace, e.process.killTree)
	return func() bool {
		kill.Stop()
		return !terminate.Stop()
	}
}

// finish sends the remaining output of a command that has ended, and kills or disowns its background processes.
func (e *execution) finish(exit tunnel.Exit) tunnel.Done {
	e.outputs.waitBriefly()
	endedByItself := !exit.TimedOut && !e.interrupted.Load() && exit.Signal == 0
	if e.spec.KeepBackground && endedByItself {
		e.process.disown()
		done := e.outputs.stop()
		e.backgroundDone = e.outputs.discard()
		return done
	}
	e.endProcesses()
	return e.outputs.drain()
}

// endProcesses kills the command and its descendants. In a sandbox that will run more commands
// they first get SIGTERM, because a git that is killed outright leaves its lock files behind.
func (e *execution) endProcesses() {
	if e.spec.KeepBackground {
		e.process.terminateTree()
	}
	e.process.killTree()
}

// close closes the command's files, as soon as no background process writes to them.
func (e *execution) close() {
	e.finished.Store(true)
	for _, input := range e.inputs {
		input.stop()
	}
	if e.backgroundDone == nil {
		e.files.close()
		return
	}
	go func() {
		<-e.backgroundDone
		e.files.close()
	}()
}
