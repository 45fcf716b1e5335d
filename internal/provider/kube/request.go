package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"parallel-cc/internal/provider/remote"
)

const (
	requestTimeout  = 30 * time.Second
	maxResponseSize = 64 << 20
)

var errNoResponse = errors.New("the request timed out")

// apiError is a failure that the API server has reported.
type apiError struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`

	// asksForRetry means that the response had a Retry-After, which may have been zero.
	asksForRetry bool
	retryAfter   time.Duration
}

func (e *apiError) Error() string { return e.Message }

// isBusy reports whether the request may succeed if it is repeated. As in client-go,
// an internal error counts only if the server has asked for another try.
func (e *apiError) isBusy() bool {
	return isBusyStatus(e.Code) || (e.Code == http.StatusInternalServerError && e.asksForRetry)
}

// isTemporary reports whether err comes from a busy API server, or from a node that is not yet reachable.
// The start of a pod waits for both.
func isTemporary(err error) bool {
	refused, ok := errors.AsType[*apiError](err)
	return (ok && refused.isBusy()) || errors.Is(err, errNodeUnreachable)
}

func hasCode(err error, code int) bool {
	refused, ok := errors.AsType[*apiError](err)
	return ok && refused.Code == code
}

// readAPIError reads and closes the body of a response that reports a failure.
func readAPIError(response *http.Response) error {
	defer response.Body.Close()
	content, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	refused := &apiError{}
	_ = json.Unmarshal(content, refused) // The response of a proxy need not be JSON.
	refused.Message = cmp.Or(refused.Message, "HTTP "+response.Status)
	refused.Code = response.StatusCode
	refused.asksForRetry = response.Header.Get("Retry-After") != ""
	refused.retryAfter = remote.RetryAfter(response)
	return refused
}

// callWithRetry repeats a call while the server is busy or unreachable, and explains the error if it gives up.
// Every request that this provider makes is safe to repeat.
func callWithRetry[T any](ctx context.Context, c *cluster, call func() (T, error)) (T, error) {
	began := time.Now()
	return remote.Retry(ctx, remote.Exponential(2*time.Second), func(try int) (T, error) {
		result, err := call()
		if err == nil {
			c.hasAnswered.Store(true)
			return result, nil
		}
		if !c.shouldRetry(err, try, time.Since(began)) {
			return result, cmp.Or(context.Cause(ctx), c.explain(err))
		}
		if refused, ok := errors.AsType[*apiError](err); ok {
			return result, remote.TryAgainAfter(refused.retryAfter)
		}
		return result, remote.TryAgain()
	})
}

func (c *cluster) shouldRetry(err error, try int, elapsed time.Duration) bool {
	const (
		minTries = 3
		// maxOutage is how long to wait for a cluster that is known to exist.
		maxOutage = 20 * time.Second
	)
	refused, isRefusal := errors.AsType[*apiError](err)
	switch {
	case isRefusal && refused.Code == http.StatusUnauthorized:
		return try == 1 // The refusal makes a credential plugin renew its credential.
	case isRefusal:
		return refused.isBusy() && (try < minTries || elapsed <= maxOutage)
	case isConnectionError(err):
		return try < minTries || (elapsed <= maxOutage && c.hasAnswered.Load())
	}
	return false
}

// isBusyStatus reports whether an HTTP status means that the server, or a proxy before it, is busy or restarting.
func isBusyStatus(code int) bool {
	return code == http.StatusTooManyRequests || code > http.StatusNotImplemented
}

func isConnectionError(err error) bool {
	return errors.As(err, new(*net.OpError)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// withRequestTimeout bounds one request, with its retries.
func (c *cluster) withRequestTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, requestTimeout, c.explain(errNoResponse))
}

// open sends a request, with retries, and returns the body of a successful response.
func (c *cluster) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	return callWithRetry(ctx, c, func() (io.ReadCloser, error) {
		request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept", "application/json")
		response, err := c.client.Do(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode >= http.StatusMultipleChoices {
			return nil, readAPIError(response)
		}
		return response.Body, nil
	})
}

// do sends a request, and decodes the response as a T.
func do[T any](ctx context.Context, c *cluster, method, path string, body []byte) (T, error) {
	ctx, cancel := c.withRequestTimeout(ctx)
	defer cancel()
	var result T
	content, err := c.open(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer content.Close()
	if err := json.NewDecoder(io.LimitReader(content, maxResponseSize)).Decode(&result); err != nil {
		return result, cmp.Or(context.Cause(ctx), fmt.Errorf("read the response from %s: %w", c.server, err))
	}
	return result, nil
}

func get[T any](ctx context.Context, c *cluster, path string) (T, error) {
	return do[T](ctx, c, http.MethodGet, path, nil)
}

// post creates an object, and returns it as the cluster has stored it.
func post[T any](ctx context.Context, c *cluster, path string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	return do[T](ctx, c, http.MethodPost, path, body)
}

// listPage is one page of a collection.
type listPage[T any] struct {
	Metadata struct{ Continue, ResourceVersion string }
	Items    []T
}

// list fetches every page of a collection. After an error, it returns the objects that it has fetched so far.
func list[T any](ctx context.Context, c *cluster, path string, query url.Values) ([]T, error) {
	query.Set("limit", "500")
	var all []T
	for {
		next, err := get[listPage[T]](ctx, c, path+"?"+query.Encode())
		all = append(all, next.Items...)
		if err != nil || next.Metadata.Continue == "" {
			return all, err
		}
		query.Set("continue", next.Metadata.Continue)
	}
}
