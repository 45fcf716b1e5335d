package e2b

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

const (
	userAgent       = "parallel-cc"
	requestTimeout  = time.Minute
	maxResponseSize = 16 << 20
)

var errMalformed = errors.New("unexpected response from E2B")

// apiError is a failure that the API or a daemon has reported. A daemon can report one in a response of status 200.
type apiError struct {
	status  int
	message string
}

func (e *apiError) Error() string { return e.message }

func hasStatus(err error, statuses ...int) bool {
	refused, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(statuses, refused.status)
}

// request is an HTTP request to the API or to a sandbox's daemon.
type request struct {
	method, url string
	header      http.Header
	body        []byte
	// idempotent means that the request does no harm if it arrives twice. Any other request
	// is repeated only when it certainly had no effect: after a failure to connect, or a status 429.
	idempotent bool
	// timeout replaces requestTimeout, unless it is zero.
	timeout time.Duration
}

// response is a successful response that has been read in full.
type response struct {
	header http.Header
	body   []byte
}

// do sends the request as open does, and reads the response.
func (r request) do(ctx context.Context, client *http.Client) (response, error) {
	timeout := cmp.Or(r.timeout, requestTimeout)
	timedOut := hint.New("E2B did not respond within "+timeout.String(), "check your network, and try again")
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	reply, err := r.open(ctx, client)
	if err != nil {
		return response{}, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxResponseSize))
	return response{header: reply.Header, body: body}, err
}

// open sends the request, with retries, and returns a successful response whose body the caller must close.
func (r request) open(ctx context.Context, client *http.Client) (*http.Response, error) {
	const (
		// An unreachable server gets fewer tries than a busy one.
		maxTriesIfUnreachable = 3
		maxTriesIfBusy        = 6
	)
	return remote.Retry(ctx, remote.Exponential(2*time.Second), func(try int) (*http.Response, error) {
		reply, err := r.send(ctx, client)
		if err != nil {
			if (r.idempotent || remote.IsDialError(err)) && try < maxTriesIfUnreachable {
				return nil, remote.TryAgain()
			}
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if reply.StatusCode < http.StatusMultipleChoices {
			return reply, nil
		}
		err = readAPIError(reply)
		if r.mayRetryAfterStatus(reply.StatusCode) && try < maxTriesIfBusy {
			return nil, remote.TryAgainAfter(remote.RetryAfter(reply))
		}
		return nil, cmp.Or(context.Cause(ctx), err)
	})
}

func (r request) mayRetryAfterStatus(status int) bool {
	return status == http.StatusTooManyRequests || (r.idempotent && status >= http.StatusInternalServerError)
}

// send sends the request once.
func (r request) send(ctx context.Context, client *http.Client) (*http.Response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header = r.header
	reply, err := client.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, hint.With(fmt.Errorf("cannot reach E2B at %s: %w", outgoing.URL.Host, failure.Err),
			"check your network, and "+apiVariable+" and "+domainVariable+" if you have set them")
	}
	return reply, err
}

// readAPIError reads and closes the body of a response that reports a failure.
func readAPIError(reply *http.Response) error {
	defer reply.Body.Close()
	content, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10))
	var body struct{ Message string }
	_ = json.Unmarshal(content, &body) // The response of a proxy need not be JSON.
	message := cmp.Or(body.Message, http.StatusText(reply.StatusCode))
	return &apiError{
		status:  reply.StatusCode,
		message: fmt.Sprintf("E2B returned HTTP %d: %.500s", reply.StatusCode, message),
	}
}

// encodeJSON encodes a value of a type that can always be encoded as JSON.
func encodeJSON[T any](value T) []byte {
	content, _ := json.Marshal(value)
	return content
}
