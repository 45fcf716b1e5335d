package client

import (
	"errors"
	"io"
)

// ErrLimitExceeded is the error that a LimitWriter returns once it has been given too much.
var ErrLimitExceeded = errors.New("the sandbox sent more data than is allowed")

// LimitWriter returns a writer that fails once it is given more than limit bytes.
func LimitWriter(w io.Writer, limit int64) io.Writer { return &limitWriter{w: w, remaining: limit} }

type limitWriter struct {
	w         io.Writer
	remaining int64
}

func (l *limitWriter) Write(p []byte) (int, error) {
	l.remaining -= int64(len(p))
	if l.remaining < 0 {
		return 0, ErrLimitExceeded
	}
	return l.w.Write(p)
}
