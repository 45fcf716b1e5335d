package e2b

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"parallel-cc/internal/hint"
)

const (
	processRoute = "/process.Process/"
	maxFrame     = 8 << 20
	// lastFrame is the flag of the frame that ends a stream, well or badly.
	lastFrame = 2
)

var (
	errGarbled = errors.New("the answer is not in E2B's protocol")
	errCut     = errors.New("the stream from E2B was cut")
)

// frame is one of a process's stream. A field that is zero is left out, an exit code too.
type frame struct {
	Event struct {
		Start *struct{ Pid uint32 }
		Data  struct{ Stdout, Stderr []byte }
		End   *struct {
			ExitCode int
			Status   string
		}
	}
	Error *struct{ Code, Message string }
}

type selector struct {
	Pid uint32 `json:"pid"`
}

// process is a command in a sandbox. Reading gives its stdout, and ends with
// io.EOF only if it has succeeded.
type process struct {
	*machine
	selector
	// drop ends the stream, which leaves the process running.
	drop      func()
	frames    *bufio.Reader
	output    []byte
	complaint string
}

// despiteCuts repeats what does no harm twice. A proxy may cut a stream that it has only just begun.
func despiteCuts[T any](try func() (T, error)) (T, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		if result, err := try(); !errors.Is(err, errCut) || attempt == attempts {
			return result, err
		}
	}
}

// start returns once the process runs, and if it takes input, once it has spoken. ctx bounds only that.
func (m *machine) start(ctx context.Context, user string, stdin bool, command []string) (*process, error) {
	type config struct {
		Cmd  string   `json:"cmd"`
		Args []string `json:"args"`
		Cwd  string   `json:"cwd"`
	}
	body := encode(struct {
		Process config `json:"process"`
		Stdin   bool   `json:"stdin"`
	}{config{command[0], command[1:], "/"}, stdin})
	r := m.daemon(http.MethodPost, processRoute+"Start", "application/connect+json", user, append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...))
	r.header.Set("Keepalive-Ping-Interval", "50")
	r.repeatable = true // of ours, a second does no harm

	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, hint.New("the sandbox started no command in a minute", "check your network, and that the template's login profile ends"))
	defer cancel()
	life, drop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, drop)()
	response, err := r.open(life, m.client)
	if err != nil {
		drop()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	context.AfterFunc(life, func() { _ = response.Body.Close() })
	p := &process{machine: m, drop: drop, frames: bufio.NewReaderSize(response.Body, 64<<10)}
	for p.Pid == 0 || (stdin && len(p.output) == 0) {
		if err := p.next(); err != nil {
			drop()
			return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("start %s in the sandbox: %w", command[0], err))
		}
	}
	return p, nil
}

// readFrame takes the stream's end for a failure: a process's own end comes before it.
func readFrame(r io.Reader) (f frame, err error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return f, fmt.Errorf("%w: %s", errCut, err.Error()) // and is no io.EOF
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxFrame || head[0]&^lastFrame != 0 {
		return f, errGarbled
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return f, fmt.Errorf("%w: %s", errCut, err.Error())
	}
	switch err := json.Unmarshal(body, &f); {
	case err != nil:
		return f, errGarbled
	case f.Error != nil:
		return f, &refusal{http.StatusOK, fmt.Sprintf("E2B answered: %.500s", cmp.Or(f.Error.Message, f.Error.Code))}
	case head[0] == lastFrame:
		return f, errors.New("the stream from E2B ended before its process did")
	}
	return f, nil
}

func (p *process) next() error {
	const maxComplaint = 2000
	f, err := readFrame(p.frames)
	if err != nil {
		return err
	}
	event := f.Event
	p.output, p.complaint = event.Data.Stdout, p.complaint+string(event.Data.Stderr[:min(len(event.Data.Stderr), maxComplaint-len(p.complaint))])
	switch {
	case event.Start != nil:
		p.Pid = event.Start.Pid
	case event.End != nil && event.End.ExitCode == 0:
		return io.EOF
	case event.End != nil:
		return fmt.Errorf("%.2000s", cmp.Or(strings.TrimSpace(p.complaint), event.End.Status, fmt.Sprint("exit code ", event.End.ExitCode)))
	}
	return nil
}

func (p *process) Read(buffer []byte) (int, error) {
	for len(p.output) == 0 {
		if err := p.next(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, p.output)
	p.output = p.output[n:]
	return n, nil
}

// send is never repeated after a failure that leaves a doubt, since the input would then come twice.
func (p *process) send(ctx context.Context, data []byte) error {
	type input struct {
		Stdin []byte `json:"stdin"`
	}
	_, _, err := p.daemon(http.MethodPost, processRoute+"SendInput", "application/json", "", encode(struct {
		Process selector `json:"process"`
		Input   input    `json:"input"`
	}{p.selector, input{data}})).do(ctx, p.client)
	return err
}

func (p *process) kill(ctx context.Context) {
	_, _, _ = p.daemon(http.MethodPost, processRoute+"SendSignal", "application/json", "", encode(struct {
		Process selector `json:"process"`
		Signal  string   `json:"signal"`
	}{p.selector, "SIGNAL_SIGKILL"})).do(ctx, p.client) // it ends by itself once it hears nothing
}
