package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"
)

// RetryAfter returns the delay that a response asks for, up to 10 seconds, or zero if it asks for none.
func RetryAfter(response *http.Response) time.Duration {
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return RetryDelay(seconds)
}

// RetryDelay returns the delay that a server has asked for, up to 10 seconds.
func RetryDelay(seconds int) time.Duration {
	const maxSeconds = 10
	return time.Duration(min(max(seconds, 0), maxSeconds)) * time.Second
}

// IsDialError reports whether a request failed before it had a connection, and so cannot have reached the server.
func IsDialError(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}

// CreateContext returns the context for a request that creates something. It ends 3 seconds after ctx does.
//
// A server completes a create even if the client has gone, perhaps after our cleanup has looked for the result.
// Waiting a little for the response lets the cleanup find what was created.
func CreateContext(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 3 * time.Second
	delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return delayed, func() {
		stop()
		cancel()
	}
}
