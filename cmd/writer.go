package cmd

import (
	"bytes"
	"context"
	"io"
)

// cancellableWriter stops waiting for a blocked write when a context is cancelled. A deadline on the file cannot do
// that, because it needs non-blocking mode, which would also affect the other processes that share the file.
type cancellableWriter struct {
	out       io.Writer
	cancelled <-chan struct{}
	cause     func() error
}

func newCancellableWriter(ctx context.Context, out io.Writer) cancellableWriter {
	return cancellableWriter{out: out, cancelled: ctx.Done(), cause: func() error { return context.Cause(ctx) }}
}

// Write returns the context's cause once the context is cancelled. Part of data may be written even so.
func (w cancellableWriter) Write(data []byte) (int, error) {
	if err := w.cause(); err != nil {
		return 0, err
	}
	type result struct {
		count int
		err   error
	}
	done := make(chan result, 1)
	// An abandoned write outlives this call, after which the caller may reuse data.
	copied := bytes.Clone(data)
	// This goroutine ends when the reader reads or closes the pipe, or else with the process.
	go func() {
		count, err := w.out.Write(copied)
		done <- result{count: count, err: err}
	}()
	select {
	case written := <-done:
		return written.count, written.err
	case <-w.cancelled:
		return 0, w.cause()
	}
}
