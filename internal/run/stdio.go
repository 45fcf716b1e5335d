package run

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// retryPause follows EAGAIN: another process that shares one of our streams
// can make it non-blocking at any moment, as Node does.
const retryPause = 2 * time.Millisecond

// output writes to one of our streams. It reports its first error to failed
// and then discards, so that the command can still be ended in good order.
type output struct {
	file   *os.File
	failed func(outputError)
	broken bool
}

// NewOutput returns a writer to one of our streams that never fails. It calls lost once it must discard.
func NewOutput(file *os.File, lost func(closedPipe bool)) io.Writer {
	return &output{file: file, failed: func(failure outputError) {
		errno, _ := errors.AsType[syscall.Errno](failure.error)
		lost(isClosedPipe(errno))
	}}
}

type outputError struct {
	error
	file *os.File
}

func (o *output) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !o.broken; {
		n, err := o.file.Write(rest)
		rest = rest[n:]
		if errors.Is(err, syscall.EAGAIN) {
			time.Sleep(retryPause)
		} else if err != nil {
			o.broken = true
			o.failed(outputError{err, o.file})
		}
	}
	return len(p), nil
}

// input reads a stdin that is no terminal. One that cannot be read at all, as
// under nohup, is empty: most commands never look.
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
			continue
		case errors.Is(err, syscall.EBADF), errors.Is(err, syscall.EISDIR), errors.Is(err, syscall.EINVAL):
			in.log.Debugf("stdin is taken as empty: %v", err)
			return n, io.EOF
		}
		return n, err
	}
}

// keys reads a terminal, and notes whether the last key was Ctrl-C, in raw mode.
type keys struct {
	*terminal.Keyboard
	interrupted atomic.Bool
}

func (k *keys) Read(p []byte) (int, error) {
	const ctrlC = 3
	n, err := k.Keyboard.Read(p)
	// People press Enter at a command that is slow to obey Ctrl-C.
	if typed := bytes.TrimRight(p[:n], "\r\n"); len(typed) > 0 {
		k.interrupted.Store(typed[len(typed)-1] == ctrlC && k.Raw())
	}
	return n, err
}
