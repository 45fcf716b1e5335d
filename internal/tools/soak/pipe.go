//go:build linux

package main

import (
	"bytes"
	"io"
	"os"
)

// stream is one output of an invocation, on a pipe that we can close.
type stream struct {
	reader, writer *os.File
	// text may be read once ended is closed.
	text  bytes.Buffer
	ended chan struct{}
}

func newStream() (*stream, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{reader: reader, writer: writer, ended: make(chan struct{})}
	go func() { // ends when either end closes
		defer close(s.ended)
		_, _ = io.Copy(&s.text, reader)
	}()
	return s, nil
}

func (s *stream) close() {
	_ = s.reader.Close()
	<-s.ended
}
