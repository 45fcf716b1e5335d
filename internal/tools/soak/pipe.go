//go:build linux

package main

import (
	"bytes"
	"context"
	"io"
	"os"
)

// outputPipe collects the stdout or stderr of an invocation. It is a real pipe, so that a fault can close it early.
type outputPipe struct {
	reader *os.File
	writer *os.File
	// text may be read once done is closed.
	text bytes.Buffer
	done chan struct{}
}

func newOutputPipe() (*outputPipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &outputPipe{reader: reader, writer: writer, done: make(chan struct{})}
	// This goroutine ends when either end of the pipe is closed.
	go func() {
		defer close(p.done)
		_, _ = io.Copy(&p.text, reader)
	}()
	return p, nil
}

// close closes the read end, so that further writes fail. It may be called more than once.
func (p *outputPipe) close() {
	_ = p.reader.Close()
	<-p.done
}

// waitAndClose closes the pipe once all its writers are gone, or once ctx ends.
func (p *outputPipe) waitAndClose(ctx context.Context) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	p.close()
}

// String returns all the output. The pipe must have been closed.
func (p *outputPipe) String() string {
	return p.text.String()
}
