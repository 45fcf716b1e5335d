//go:build linux

package main

import (
	"bytes"
	"os"
)

// stream is one output of a run, on a pipe that we can close.
type stream struct {
	reader, writer *os.File
	// text may be read once ended is closed.
	text  []byte
	ended chan struct{}
}

// newStream calls reached as the output shows each phase to begin.
func newStream(reached func(phase)) (*stream, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{reader: reader, writer: writer, ended: make(chan struct{})}
	go func() { // ends when either end closes
		defer close(s.ended)
		for chunk := make([]byte, 32<<10); ; {
			n, err := reader.Read(chunk)
			if err != nil {
				return
			}
			s.text = append(s.text, chunk[:n]...)
			if bytes.Contains(s.text, []byte(saidStarted)) {
				reached(command)
			}
			if bytes.Contains(s.text, []byte(saidDone)) {
				reached(tearDown)
			}
		}
	}()
	return s, nil
}

func (s *stream) close() {
	_, _ = s.reader.Close(), s.writer.Close()
	<-s.ended
}
