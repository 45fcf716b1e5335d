//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

var errStalled = errors.New("nothing arrived")

// watchedStream is a stream that fails if one read takes too long. The time between reads does not count.
type watchedStream struct {
	stream  io.ReadCloser
	timeout time.Duration
	timer   *time.Timer
	cancel  context.CancelCauseFunc
	// cause returns why the stream's context has ended, or nil if it has not.
	cause func() error
}

// openWatched calls open with a context that ends if open, or a read from its result, takes longer than timeout.
func openWatched(
	ctx context.Context, timeout time.Duration, open func(context.Context) (io.ReadCloser, error),
) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watchedStream{timeout: timeout, cancel: cancel, cause: func() error { return context.Cause(ctx) }}
	w.timer = time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w for %s", errStalled, timeout)) })
	stream, err := open(ctx)
	w.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, w.explain(err)
	}
	w.stream = stream
	return w, nil
}

func (w *watchedStream) Read(data []byte) (int, error) {
	w.timer.Reset(w.timeout)
	n, err := w.stream.Read(data)
	w.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		return n, w.explain(err)
	}
	return n, err
}

func (w *watchedStream) Close() error {
	defer w.cancel(nil)
	return w.stream.Close()
}

func (w *watchedStream) explain(err error) error {
	if cause := w.cause(); cause != nil {
		return cause
	}
	return err
}
