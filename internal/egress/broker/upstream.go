package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"parallel-cc/internal/hint"
)

// upstream sends checked requests to the model API, and relays the responses.
type upstream struct {
	options   ModelOptions
	transport http.RoundTripper
	log       *limitedLog
}

// forward sends a request and relays its response. If forward returns a rejection, it has written no response.
func (u *upstream) forward(ctx context.Context, w http.ResponseWriter, request modelRequest) *rejection {
	response, err := u.send(ctx, request)
	if err != nil {
		if ctx.Err() == nil {
			u.log.warn(hint.With(fmt.Errorf("cannot reach the model API at %s: %w", u.options.Upstream.Host, err),
				"check your network connection, and "+BaseURLVariable+" if you set it"))
		}
		return reject(http.StatusBadGateway, errors.New("cannot reach the model API"))
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 3 {
		err := hint.New("the model API responded with a redirect, and parallel-cc does not follow redirects",
			"set "+BaseURLVariable+" to the URL that the API redirects to")
		u.log.warn(err)
		return reject(http.StatusMisdirectedRequest, err)
	}
	relayModelResponse(w, response, request)
	return nil
}

// send makes one round trip, which follows no redirect.
// If the API may have started work on a request that failed, send charges an estimate.
func (u *upstream) send(ctx context.Context, request modelRequest) (*http.Response, error) {
	// A connection that died while it was idle fails within this time, and the request has then cost nothing.
	const deadConnectionTime = 2 * time.Second
	var wasSent atomic.Bool
	trace := &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { wasSent.Store(info.Err == nil) },
	}
	outgoing, err := u.newRequest(httptrace.WithClientTrace(ctx, trace), request)
	if err != nil {
		return nil, err
	}
	response, err := u.transport.RoundTrip(outgoing)
	if err != nil && request.meter != nil && wasSent.Load() {
		if ctx.Err() != nil || time.Since(request.meter.startedAt) > deadConnectionTime {
			request.meter.finish()
		}
	}
	return response, err
}

// newRequest builds the request to the API. Only known headers and one query parameter are taken from the sandbox.
func (u *upstream) newRequest(ctx context.Context, request modelRequest) (*http.Request, error) {
	original := request.original
	target := u.options.Upstream.String() + request.route()
	if original.URL.Query().Get("beta") == "true" {
		target += "?beta=true"
	}
	//nolint:gosec // The host is the user's choice, and the route is one of a fixed list.
	outgoing, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(request.body))
	if err != nil {
		return nil, err
	}
	header := outgoing.Header
	copyHeaders(header, original.Header, "anthropic-", "user-agent", "x-app", "x-stainless-", "x-claude-code-")
	maps.Copy(header, u.options.Headers)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", cmp.Or(original.Header.Get("Accept"), "application/json"))
	header.Set("Accept-Encoding", "identity") // The meter cannot read a compressed response.
	u.options.Credential.authorize(header, request.secret)
	return outgoing, nil
}

func relayModelResponse(w http.ResponseWriter, response *http.Response, request modelRequest) {
	copyHeaders(w.Header(), withoutSecret(response.Header, request.secret),
		"content-type", "retry-after", "request-id", "anthropic-", "x-should-retry", "cache-control")
	if !isSuccess(response) {
		relayError(w, response, request.secret)
		return
	}
	if request.meter == nil {
		relayBody(w, response.StatusCode, response.Body)
		return
	}
	request.meter.streamed = strings.Contains(response.Header.Get("Content-Type"), "event-stream")
	// The deferred call also runs if relayBody aborts. It runs before the handler returns,
	// so the charge is complete before the client sees the end of the response and sends another request.
	defer request.meter.finish()
	relayBody(w, response.StatusCode, io.TeeReader(response.Body, request.meter))
}
