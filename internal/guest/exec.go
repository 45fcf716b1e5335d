//go:build linux

package main

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// execute runs one command to its end. Unless it is lasting, none of its processes stays.
func (s *server) execute(call *tunnel.Call) (tunnel.Done, error) {
	if err := s.mounts.failure(); err != nil {
		return tunnel.Done{}, err
	}
	spec := *call.Request.Exec
	spec.Env, spec.DefaultEnv = commandEnv(spec), nil
	files, err := openFiles(spec)
	if err != nil {
		return tunnel.Done{}, err
	}
	var inUse <-chan struct{} // by what the command leaves running
	defer func() { files.closeAfter(inUse) }()

	before := readLimitEvents()
	p, err := s.start(spec, files.child)
	files.closeChild()
	if err != nil {
		return tunnel.Done{}, err
	}
	if s.mounts.failure() != nil { // the watcher may have looked for processes before this one started
		p.killTree()
	}
	_ = call.SendEvent(tunnel.Event{Started: true})
	outputs := startOutputs(call, files)
	go files.feed(call.Pipes[0], func() { // ends when the call closes
		if ignoresInterrupt(files.stdin, p.pid) {
			_ = call.SendEvent(tunnel.Event{IgnoredInterrupt: true})
		}
	})

	var finished atomic.Bool // from then on, the pid may be someone else's
	var interrupted atomic.Bool
	defer finished.Store(true)
	go func() { // ends when the call closes
		obey(call, p, files, &finished, &interrupted)
		if !finished.Load() {
			if interrupted.Store(true); spec.KeepBackground {
				p.warn()
			}
			p.killTree()
			call.Close()
		}
	}()

	stopClock := enforceTimeout(p, spec)
	status, err := p.wait(func() { _ = call.SendEvent(tunnel.Event{Stopped: true}) })
	timedOut := stopClock()
	if err != nil {
		p.killTree()
		return tunnel.Done{}, cmp.Or(s.mounts.failure(), err)
	}
	exit := describeExit(status, before, readLimitEvents())
	exit.TimedOut = timedOut
	exit.Stopping = s.stopping.Load()
	exit.LostMount = tunnel.Raw(s.mounts.lostPath())
	_ = call.SendEvent(tunnel.Event{Exit: &exit})

	outputs.linger()
	if spec.KeepBackground && !timedOut && !interrupted.Load() && exit.Signal == 0 {
		p.disown()
		done, discarded := outputs.abandon()
		inUse = discarded
		return done, nil
	}
	if spec.KeepBackground {
		p.warn()
	}
	p.killTree()
	return outputs.drain(), nil
}

func commandEnv(spec tunnel.Exec) []tunnel.Raw {
	defaults := append([]string{"PATH=" + defaultPath}, tunnel.Convert[string](spec.DefaultEnv)...)
	var stored []string
	if content, err := os.ReadFile(string(spec.EnvFile)); err == nil {
		stored = strings.FieldsFunc(string(content), func(r rune) bool { return r == 0 })
	}
	env := mergeEnv(defaults, os.Environ(), stored, tunnel.Convert[string](spec.Env))
	if spec.PathPrefix != "" {
		env = mergeEnv(env, []string{"PATH=" + string(spec.PathPrefix) + ":" + lookupEnv(env, "PATH")})
	}
	return tunnel.Convert[tunnel.Raw](env)
}

// obey carries out the host's messages until it closes the call or is gone.
func obey(call *tunnel.Call, p *process, files *commandFiles, finished, interrupted *atomic.Bool) {
	for {
		control, err := call.NextControl()
		switch {
		case err != nil || finished.Load():
			return
		case control.Resize != nil:
			files.resize(*control.Resize)
		case control.Signal != 0:
			if slices.Contains([]tunnel.Signal{tunnel.SIGHUP, tunnel.SIGINT, tunnel.SIGQUIT, tunnel.SIGPIPE, tunnel.SIGTERM}, control.Signal) {
				interrupted.Store(true)
			}
			p.signal(unix.Signal(control.Signal))
		}
	}
}

// enforceTimeout works here, and not on the host, so that it holds while the
// host is stopped. stop reports whether the time ran out.
func enforceTimeout(p *process, spec tunnel.Exec) (stop func() bool) {
	if spec.Timeout <= 0 {
		return func() bool { return false }
	}
	term := time.AfterFunc(spec.Timeout, func() { p.signal(unix.SIGTERM) })
	kill := time.AfterFunc(spec.Timeout+spec.Grace, p.killTree)
	return func() bool {
		kill.Stop()
		return !term.Stop()
	}
}

func describeExit(status unix.WaitStatus, before, after limitEvents) tunnel.Exit {
	exit := tunnel.Exit{
		Code:          status.ExitStatus(),
		OOMKilled:     after.oomKills > before.oomKills,
		PidsExhausted: after.refusedForks > before.refusedForks,
	}
	if status.Signaled() {
		exit.Signal = tunnel.Signal(status.Signal())
		exit.Code = exit.Signal.ExitCode()
	}
	return exit
}
