package supervise

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// retryPause is the wait after EAGAIN. Another process that shares one of the standard streams can make that stream
// non-blocking at any moment, as Node does.
const retryPause = 2 * time.Millisecond

// ConsoleOptions says how a command uses the user's streams.
type ConsoleOptions struct {
	// Streams.Out is where the command's stdout goes, which need not be this process's stdout.
	Streams terminal.Streams
	// NoStdin leaves Streams.In unread.
	NoStdin bool
	// TTY gives the command a terminal of its own.
	TTY bool
	Log provider.Log
}

// Console connects one command to the user's streams.
type Console struct {
	options  ConsoleOptions
	failures chan writeFailure
}

// NewConsole returns a console. It does not touch the streams until the command runs.
func NewConsole(options ConsoleOptions) *Console {
	const outputCount = 2 // Each output reports at most one failure.
	return &Console{options: options, failures: make(chan writeFailure, outputCount)}
}

// Outputs returns the writers for the command's stdout and stderr. A write never fails: the supervisor learns of a
// failure, and ends the command in good order. Outputs may be called only once.
func (c *Console) Outputs() (stdout, stderr io.Writer) {
	streams := c.options.Streams
	return c.newOutput(streams.Out), c.newOutput(streams.Err)
}

func (c *Console) newOutput(file *os.File) io.Writer {
	// A terminal that has hung up can no longer be recognised as one, so this is decided in advance.
	isTerminal := terminal.IsTerminal(file)
	return NewOutput(file, func(err error) {
		c.failures <- writeFailure{err: err, isStdout: file == c.options.Streams.Out, isTerminal: isTerminal}
	})
}

// writeFailure is the first failed write to one of the console's outputs.
type writeFailure struct {
	err                  error
	isStdout, isTerminal bool
}

func (f writeFailure) isHangUp() bool { return f.isTerminal && errors.Is(f.err, syscall.EIO) }

// NewOutput returns a writer to one of the standard streams that never fails. It passes the first error to failed, and
// discards everything after that.
func NewOutput(file *os.File, failed func(error)) io.Writer {
	return &output{file: file, failed: failed}
}

type output struct {
	file   *os.File
	failed func(error)
	broken bool
}

func (o *output) Write(p []byte) (int, error) {
	rest := p
	for len(rest) > 0 && !o.broken {
		n, err := o.file.Write(rest)
		rest = rest[n:]
		switch {
		case errors.Is(err, syscall.EAGAIN):
			time.Sleep(retryPause)
		case err != nil:
			o.broken = true
			o.failed(err)
		}
	}
	return len(p), nil
}

// input reads a stdin that is not a terminal. A stdin that cannot be read at all, as under nohup, counts as empty,
// because most commands never read it.
type input struct {
	file *os.File
	log  provider.Log
}

func (in input) Read(p []byte) (int, error) {
	for {
		n, err := in.file.Read(p)
		switch {
		case errors.Is(err, syscall.EAGAIN):
			time.Sleep(retryPause)
		case errors.Is(err, syscall.EBADF), errors.Is(err, syscall.EISDIR), errors.Is(err, syscall.EINVAL):
			in.log.Debugf("stdin is taken as empty: %v", err)
			return n, io.EOF
		default:
			return n, err
		}
	}
}
