package client

import (
	"bytes"
	"context"
	"errors"
	"io"

	"parallel-cc/internal/tunnel"
)

// Examine asks the guest about the sandbox. The answer can be believed only
// until the first command has run.
func (s *Sandbox) Examine(ctx context.Context, request tunnel.Examine) (tunnel.Examination, error) {
	var frame bytes.Buffer
	err := s.carryOut(ctx, exchange{
		request: tunnel.Request{Examine: &request},
		outputs: []io.Writer{LimitWriter(&frame, 2*tunnel.MaxFrame)},
	})
	if err != nil {
		return tunnel.Examination{}, err
	}
	answer, err := tunnel.ReadFrame[tunnel.Examination](&frame, tunnel.MaxFrame)
	if err == nil && len(answer.Files) != len(request.Paths) {
		err = errors.New("the sandbox sent an invalid answer")
	}
	return answer, err
}

// ErrTooMuch is the error of a LimitWriter.
var ErrTooMuch = errors.New("the sandbox sent more than is allowed")

// LimitWriter returns a writer that fails once it is given more than limit bytes.
func LimitWriter(w io.Writer, limit int64) io.Writer { return &limitWriter{w, limit} }

type limitWriter struct {
	w    io.Writer
	left int64
}

func (l *limitWriter) Write(p []byte) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, ErrTooMuch
	}
	return l.w.Write(p)
}
