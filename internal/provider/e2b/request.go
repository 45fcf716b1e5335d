package e2b

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	requestTimeout = time.Minute
	maxAnswer      = 16 << 20
)

// refusal is an answer that is no success, also one that came inside a 200.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func hasStatus(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// request is one call, to the service or to a sandbox's daemon.
type request struct {
	method, url string
	header      http.Header
	body        []byte
	// repeatable means that it does no harm if it arrives twice. Any is sent again after a 429.
	repeatable bool
	// patience replaces requestTimeout, unless it is zero.
	patience time.Duration
}

// newClient follows no redirect, which would take the key along.
func newClient(silence time.Duration) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	// HTTP/2 would send the calls that fetch a lost run's files down the same dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: silence / 3, PingTimeout: silence * 3 / 5}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// open returns an answer that is a success.
func (r request) open(ctx context.Context, client *http.Client) (*http.Response, error) {
	const attempts = 6
	for attempt, pause := 1, 100*time.Millisecond; ; attempt, pause = attempt+1, 2*pause {
		response, err := r.send(ctx, client)
		if err == nil && response.StatusCode < http.StatusMultipleChoices {
			return response, nil
		}
		failure, _ := errors.AsType[*net.OpError](err)
		again := r.repeatable || (failure != nil && failure.Op == "dial")
		if err == nil {
			if seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")); seconds > 0 {
				pause = time.Duration(min(seconds, 10)) * time.Second
			}
			status := response.StatusCode
			again, err = status == http.StatusTooManyRequests || (r.repeatable && status >= http.StatusInternalServerError), readRefusal(response)
		} else {
			again = again && attempt < attempts/2
		}
		if !again || attempt == attempts {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if err := provider.Wait(ctx, pause+rand.N(pause/2)); err != nil { //nolint:gosec // only so that tasks do not ask in step
			return nil, err
		}
	}
}

func (r request) send(ctx context.Context, client *http.Client) (*http.Response, error) {
	outgoing, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	outgoing.Header = r.header
	response, err := client.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = hint.With(fmt.Errorf("cannot reach E2B at %s: %w", outgoing.URL.Host, failure.Err), "check your network, and "+apiVariable+" and "+domainVariable+" if you have set them")
	}
	return response, err
}

func readRefusal(response *http.Response) error {
	defer response.Body.Close()
	content, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var said struct{ Message string }
	_ = json.Unmarshal(content, &said) // a proxy answers in its own way
	return &refusal{response.StatusCode, fmt.Sprintf("E2B answered %d: %.500s", response.StatusCode, cmp.Or(said.Message, http.StatusText(response.StatusCode)))}
}

// do returns the whole of an answer that is a success.
func (r request) do(ctx context.Context, client *http.Client) ([]byte, http.Header, error) {
	patience := cmp.Or(r.patience, requestTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, hint.New("E2B gave no answer in "+patience.String(), "check your network, and try again"))
	defer cancel()
	response, err := r.open(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return content, response.Header, err
}

// encode is for values that cannot fail.
func encode[T any](value T) []byte {
	content, _ := json.Marshal(value)
	return content
}
