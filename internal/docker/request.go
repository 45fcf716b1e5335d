package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/docker/docker/api/types"
)

// A request that fails because of its connection gets three attempts, 0.1 and 0.3 seconds apart.
const (
	maxAttempts     = 3
	firstRetryDelay = 100 * time.Millisecond
	retryMultiplier = 3
)

// errTimeout means that a request was sent and not answered, so it may still take effect.
var errTimeout = errors.New("did not respond")

func timeoutError(timeout time.Duration) error {
	return fmt.Errorf("%w within %s", errTimeout, timeout)
}

// call makes a request with the usual timeout, and retries it as retry does. The request must be safe to repeat.
func (c *apiClient) call(ctx context.Context, request func(context.Context) error) error {
	return c.callWithin(ctx, c.timeout, request)
}

// callForResult is call for a request that has a result.
func callForResult[T any](ctx context.Context, c *apiClient, request func(context.Context) (T, error)) (T, error) {
	var result T
	err := c.call(ctx, func(ctx context.Context) (err error) {
		result, err = request(ctx)
		return err
	})
	return result, err
}

// callWithin is call with the given timeout for each attempt.
func (c *apiClient) callWithin(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	return c.retry(ctx, func() error {
		attemptCtx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := request(attemptCtx)
		if err != nil && attemptCtx.Err() != nil {
			return timeoutError(timeout)
		}
		return err
	})
}

// retry makes a request, and repeats it after a transient fault of the connection. An error response from the engine
// is always final. retry sets no timeout, so it also suits a request whose response is a long stream.
func (c *apiClient) retry(ctx context.Context, request func() error) error {
	// The request's own error is kept here, because backoff.Retry leaves the last attempt's error wrapped.
	var err error
	attempt := func() (struct{}, error) {
		err = request()
		if err != nil && !isTransient(err) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	_, _ = backoff.Retry(ctx, attempt,
		backoff.WithBackOff(&backoff.ExponentialBackOff{
			InitialInterval: firstRetryDelay,
			Multiplier:      retryMultiplier,
			MaxInterval:     backoff.DefaultMaxInterval,
		}),
		backoff.WithMaxTries(maxAttempts),
		backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, delay time.Duration) {
			c.log.Debugf("a request to the container engine failed, retrying in %s: %v", delay, rootCause(err))
		}),
	)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return diagnose(c.machine, c.endpoint, err)
}

// isTransient reports whether err is a fault of the connection, which another attempt may not have.
func isTransient(err error) bool {
	for _, fault := range []error{errRefused, errReset, syscall.EPIPE, syscall.EAGAIN, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, fault) {
			return true
		}
		// For some truncated responses, the SDK keeps only the text of the cause.
		if !isErrorResponse(err) && strings.HasSuffix(err.Error(), ": "+fault.Error()) {
			return true
		}
	}
	// net/http does not export this error.
	return strings.HasSuffix(err.Error(), "http: server closed idle connection")
}

// isErrorResponse reports whether err holds a message that the engine sent.
func isErrorResponse(err error) bool {
	_, hasStatus := errors.AsType[*statusError](err)
	return hasStatus || strings.Contains(err.Error(), "Error response from daemon")
}

// hijackRequest is a request that turns its connection into a container's stdio.
type hijackRequest func(context.Context) (types.HijackedResponse, error)

// hijack is call for a hijackRequest.
func (c *apiClient) hijack(ctx context.Context, request hijackRequest) (*stream, error) {
	return callForResult(ctx, c, func(ctx context.Context) (*stream, error) {
		response, err := hijackUntilDone(ctx, request)
		if err != nil {
			return nil, err
		}
		return newStream(response.Conn), nil
	})
}

// hijackUntilDone makes the request, but returns as soon as ctx ends.
// The SDK ignores the context of a hijackRequest once it has dialed.
func hijackUntilDone(ctx context.Context, request hijackRequest) (types.HijackedResponse, error) {
	type result struct {
		response types.HijackedResponse
		err      error
	}
	results := make(chan result)
	// This goroutine ends when the engine answers or closes the connection.
	go func() {
		response, err := request(ctx)
		select {
		case results <- result{response, err}:
		case <-ctx.Done():
			if err == nil {
				response.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.response, r.err
	case <-ctx.Done():
		return types.HijackedResponse{}, ctx.Err()
	}
}
