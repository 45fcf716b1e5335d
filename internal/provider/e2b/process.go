package e2b

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

const processRoute = "/process.Process/"

// These types are the bodies of the requests below processRoute.
type (
	startRequest struct {
		Process struct {
			Cmd  string   `json:"cmd"`
			Args []string `json:"args"`
			Cwd  string   `json:"cwd"`
		} `json:"process"`
		Stdin bool `json:"stdin"`
	}
	inputRequest struct {
		Process processSelector `json:"process"`
		Input   struct {
			Stdin []byte `json:"stdin"`
		} `json:"input"`
	}
	signalRequest struct {
		Process processSelector `json:"process"`
		Signal  string          `json:"signal"`
	}
	processSelector struct {
		Pid uint32 `json:"pid"`
	}
)

// processSpec describes a process to start.
type processSpec struct {
	user    string
	command []string
	// stdin keeps the process's input open, for sendInput.
	stdin bool
}

// process is a command that runs in a sandbox. Read returns its stdout, and io.EOF only if it has succeeded.
type process struct {
	daemon *daemonClient
	pid    uint32
	// disconnect closes the stream, which leaves the process running.
	disconnect func()
	frames     *bufio.Reader
	// stdout holds the output that has been received and not yet read.
	stdout []byte
	stderr remote.Stderr
}

// retryIfCut repeats an attempt whose stream was cut, because a proxy may cut a stream that it has only just opened.
// The attempt must be safe to repeat.
func retryIfCut[T any](ctx context.Context, attempt func() (T, error)) (T, error) {
	const maxTries = 3
	return remote.Retry(ctx, remote.Every(0), func(try int) (T, error) {
		result, err := attempt()
		if errors.Is(err, errStreamCut) && try < maxTries {
			return result, remote.TryAgain()
		}
		return result, err
	})
}

// start returns once the process is running and, if it takes input, has written some output.
// ctx bounds only that wait, and not the life of the stream.
func (d *daemonClient) start(ctx context.Context, spec processSpec) (*process, error) {
	timedOut := hint.New("the E2B sandbox did not start a command within a minute",
		"check your network, and that the E2B template's login scripts, such as ~/.profile, do not hang")
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, timedOut)
	defer cancel()
	streamCtx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, disconnect)
	defer stop()

	reply, err := d.newStartRequest(spec).open(streamCtx, d.http)
	if err != nil {
		disconnect()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	context.AfterFunc(streamCtx, func() { _ = reply.Body.Close() })
	p := &process{daemon: d, disconnect: disconnect, frames: bufio.NewReaderSize(reply.Body, 64<<10)}
	for p.pid == 0 || (spec.stdin && len(p.stdout) == 0) {
		if err := p.receive(); err != nil {
			disconnect()
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("start %s in the sandbox: %w", spec.command[0], err))
		}
	}
	return p, nil
}

func (d *daemonClient) newStartRequest(spec processSpec) request {
	body := startRequest{Stdin: spec.stdin}
	body.Process.Cmd = spec.command[0]
	body.Process.Args = spec.command[1:]
	body.Process.Cwd = "/"
	r := d.newRequest(http.MethodPost, processRoute+"Start", encodeFrame(encodeJSON(body)))
	r.header.Set("Content-Type", "application/connect+json")
	r.header.Set("Keepalive-Ping-Interval", "50")
	setUser(r.header, spec.user)
	r.idempotent = true // Every command that this provider starts is safe to start twice.
	return r
}

// receive handles the next frame. It returns io.EOF if the process has succeeded, and its stderr if it has failed.
func (p *process) receive() error {
	f, err := readFrame(p.frames)
	if err != nil {
		return err
	}
	event := f.Event
	p.stdout = event.Data.Stdout
	_, _ = p.stderr.Write(event.Data.Stderr)
	switch {
	case event.Start != nil:
		p.pid = event.Start.Pid
	case event.End != nil && event.End.ExitCode == 0:
		return io.EOF
	case event.End != nil:
		message := cmp.Or(p.stderr.String(), event.End.Status, fmt.Sprint("exit code ", event.End.ExitCode))
		return fmt.Errorf("%.2000s", message)
	}
	return nil
}

func (p *process) Read(buffer []byte) (int, error) {
	for len(p.stdout) == 0 {
		if err := p.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, p.stdout)
	p.stdout = p.stdout[n:]
	return n, nil
}

// sendInput writes to the process's stdin. The request is not idempotent, because the input could arrive twice.
func (p *process) sendInput(ctx context.Context, data []byte) error {
	body := inputRequest{Process: processSelector{Pid: p.pid}}
	body.Input.Stdin = data
	return p.call(ctx, "SendInput", encodeJSON(body))
}

func (p *process) kill(ctx context.Context) error {
	body := signalRequest{Process: processSelector{Pid: p.pid}, Signal: "SIGNAL_SIGKILL"}
	return p.call(ctx, "SendSignal", encodeJSON(body))
}

func (p *process) call(ctx context.Context, procedure string, body []byte) error {
	_, err := p.daemon.newRequest(http.MethodPost, processRoute+procedure, body).do(ctx, p.daemon.http)
	return err
}
