package run

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
)

// readiness decides when a detached command counts as started: at once, or with --wait-port, when its ports accept
// connections.
type readiness struct {
	execution *execution
	// announce tells the user that the command has started. It is nil for a command in the foreground.
	announce func()
	// logStart is how much of the session's log belongs to earlier commands.
	logStart int
	// ended is closed when the command has ended.
	ended    chan struct{}
	watching sync.WaitGroup

	// Once watch has been started, the remaining fields belong to it until watching is done.
	announced, timedOut bool
	// closedPorts are the ports that have not accepted a connection yet.
	closedPorts []uint16
}

func (e *execution) newReadiness(announce func()) *readiness {
	ports := e.command.script.waitPorts
	r := &readiness{execution: e, announce: announce, ended: make(chan struct{}), closedPorts: ports}
	if len(ports) > 0 {
		r.logStart = len(r.readLog())
	}
	return r
}

// start is called when the command's program is running.
func (r *readiness) start() {
	switch {
	case r.announce == nil:
	case len(r.closedPorts) == 0:
		r.succeed()
	default:
		r.watching.Go(r.watch)
	}
}

func (r *readiness) succeed() {
	r.announced = true
	r.announce()
}

// watch tries the ports until all are open, the command ends, or the time is up. In the last case it ends the command,
// because the user is told of a failure, and would not expect to have anything to clean up.
func (r *readiness) watch() {
	const interval = 25 * time.Millisecond
	deadline := time.After(r.execution.command.script.waitTimeout)
	for len(r.closedPorts) > 0 {
		select {
		case <-r.ended:
			return
		case <-deadline:
			r.timedOut = true
			r.execution.signals.Send(syscall.SIGTERM)
			return
		case isOpen := <-r.probe(r.closedPorts[0]):
			if isOpen {
				r.closedPorts = r.closedPorts[1:]
			} else {
				time.Sleep(interval)
			}
		}
	}
	r.succeed()
}

// probe connects in a goroutine, because a sandbox may never answer. That goroutine ends with the tunnel at the latest.
func (r *readiness) probe(port uint16) <-chan bool {
	guest := r.execution.box.Guest()
	isOpen := make(chan bool, 1)
	go func() {
		conn, err := guest.Dial(port)
		if err == nil {
			_ = conn.Close()
		}
		isOpen <- err == nil
	}()
	return isOpen
}

// conclude is called when the command has ended. It turns result into a failure if the ports never opened.
func (r *readiness) conclude(result Result) Result {
	close(r.ended)
	r.watching.Wait()
	if len(r.closedPorts) > 0 && result.Succeeded() && !r.timedOut && r.hasLeftServer() {
		r.succeed()
	}
	result.announced = r.announced
	if r.announced || len(r.closedPorts) == 0 {
		return result
	}
	port := r.closedPorts[0]
	switch {
	case r.timedOut:
		message := fmt.Sprintf("port %d accepted no connection within %s, so the command was stopped",
			port, r.execution.command.script.waitTimeout)
		result.Outcome = supervise.Outcome{
			Reason:   session.TimedOut,
			ExitCode: supervise.ExitTimeout,
			Duration: result.Duration,
			Drained:  result.Drained,
			Problem: hint.New(message+r.describeLog(), "check the port's number, and that the server listens on "+
				"127.0.0.1, ::1 or all addresses; --wait-timeout allows more time"),
		}
	case result.Problem == nil && !result.CutShort():
		result.Problem = errors.New(fmt.Sprintf("the command exited with %d before port %d accepted a connection",
			result.ExitCode, port) + r.describeLog())
		if result.ExitCode == 0 {
			result.ExitCode = supervise.ExitFailure
			result.Problem = hint.With(result.Problem,
				"run the server in the foreground, or add --keep so that it outlives the command")
		}
	}
	return result
}

// hasLeftServer reports whether a command that has exited, such as `pg_ctl start`, has left every port open.
func (r *readiness) hasLeftServer() bool {
	const timeout = 5 * time.Second
	for _, port := range r.closedPorts {
		select {
		case isOpen := <-r.probe(port):
			if !isOpen {
				return false
			}
		case <-time.After(timeout):
			return false
		}
	}
	return true
}

func (r *readiness) readLog() []byte {
	reader := r.execution.box.Dir().Log().NewReader()
	defer reader.Close()
	content, _ := reader.ReadAll() // A failure of the command is worth reporting without the log.
	return content
}

// describeLog returns the command's last lines in the session's log, where secrets are masked, as the end of a message.
func (r *readiness) describeLog() string {
	const maxLines = 20
	content := r.readLog()
	if r.logStart <= len(content) { // Otherwise the log has been rotated.
		content = content[r.logStart:]
	}
	var end tailBuffer
	_, _ = end.Write(content)
	text := strings.TrimSpace(strings.ToValidUTF8(string(end.tail), ""))
	if text == "" {
		return "; it printed nothing"
	}
	lines := strings.Split(text, "\n")
	return "; its log ends with:\n" + strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
