package broker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
)

const (
	messagesRoute = "/v1/messages"
	countRoute    = "/v1/messages/count_tokens"

	// maxRequest is the API's own limit.
	maxRequest = 32 << 20
	// maxInFlight bounds our memory, and how far past a budget requests can be under way.
	maxInFlight = 32
	// maxAbandoned bounds the replies that are waited for, for their cost, after their clients have left.
	maxAbandoned = 32
	// maxWarnings bounds what a sandbox can make us say.
	maxWarnings = 20
	// lastCall is how long an agent has to act on the reply that used up its budget.
	lastCall = 10 * time.Second
)

// ModelOptions says where the model is, and on what terms a sandbox may use it.
type ModelOptions struct {
	Upstream   *url.URL
	Credential Credential
	// Headers are added to each request, for a gateway.
	Headers          http.Header
	AllowServerTools bool
	Account          *budget.Account
}

// Locate fills in Credential, Upstream and Headers, from Claude Code's own
// variables and login. With oauth, the credential is a subscription's.
func (o *ModelOptions) Locate(ctx context.Context, getenv func(string) string, oauth bool) (err error) {
	if oauth {
		o.Credential, err = subscription(ctx, getenv)
	} else {
		o.Credential, err = apiKey(getenv)
	}
	if err != nil {
		return err
	}
	if o.Upstream, err = outbound.ParseEndpoint(cmp.Or(strings.TrimSpace(getenv(BaseURLVariable)), "https://api.anthropic.com")); err != nil {
		return fmt.Errorf("%s: %w", BaseURLVariable, err)
	}
	o.Headers = http.Header{}
	for line := range strings.Lines(getenv(HeadersVariable)) {
		name, value, ok := strings.Cut(strings.TrimSpace(line), ":")
		if ok && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value) {
			o.Headers.Add(name, strings.TrimSpace(value))
		} else if name != "" {
			return hint.New(HeadersVariable+" has a line that is no header", "write one NAME: VALUE on each line")
		}
	}
	return nil
}

// Model is the broker for the model's API. It is itself a way out of the
// sandbox, so it passes as little as an agent needs.
type Model struct {
	ModelOptions
	// Placeholder is what the sandbox has in place of the credential.
	Placeholder string

	transport http.RoundTripper
	log       Log
	warnings  atomic.Int64
	slots     chan struct{}
	abandoned chan struct{}
	// working is read-locked by each request, so that Wait can lock it.
	working sync.RWMutex
	halted  chan error
	ended   <-chan struct{}
}

// NewModel returns a broker that works until ctx ends.
func NewModel(ctx context.Context, options ModelOptions, transport http.RoundTripper, log Log) *Model {
	return &Model{
		ModelOptions: options, Placeholder: newPlaceholder(), transport: transport, log: log,
		slots: make(chan struct{}, maxInFlight), abandoned: make(chan struct{}, maxAbandoned), halted: make(chan error, 1), ended: ctx.Done(),
	}
}

// Halted receives why the run must end, once its budget is spent.
func (m *Model) Halted() <-chan error { return m.halted }

func (m *Model) halt(reason error) {
	select {
	case m.halted <- reason:
	default:
	}
}

// Wait returns when every request so far has been charged for.
func (m *Model) Wait() {
	m.working.Lock()
	defer m.working.Unlock()
}

// rejection is our own answer, in the API's form.
type rejection struct {
	status int
	kind   string
	err    error
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.working.RLock()
	defer m.working.RUnlock()
	no := m.serve(w, r)
	if no == nil {
		return
	}
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	message := no.err.Error()
	if remedy := hint.Of(no.err); remedy != "" {
		message += "; " + remedy
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", fmt.Sprint(no.status >= http.StatusInternalServerError))
	w.WriteHeader(no.status)
	_ = json.NewEncoder(w).Encode(struct { // the client may be gone
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{no.kind, "parallel-cc: " + message}})
}

// warn tells the user too, since an agent may keep a refusal to itself.
func (m *Model) warn(err error) error {
	if m.warnings.Add(1) <= maxWarnings {
		m.log.Warnf("%v; %s", err, hint.Of(err))
	}
	return err
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) *rejection {
	route := r.URL.EscapedPath()
	if r.Method != http.MethodPost || (route != messagesRoute && route != countRoute) {
		m.log.Debugf("the broker refused %.20s %.200s", r.Method, route)
		return &rejection{http.StatusForbidden, "permission_error", errors.New("only POST " + messagesRoute + " and " + countRoute + " are passed on")}
	}
	if !bears(r, m.Placeholder) {
		return &rejection{http.StatusUnauthorized, "authentication_error", errors.New("send the placeholder that is in " + m.Credential.Variable)}
	}
	vacate := sync.OnceFunc(func() { <-m.slots })
	select {
	case m.slots <- struct{}{}:
		defer vacate()
	case <-r.Context().Done():
		return nil
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxRequest)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequest)); err != nil {
		return &rejection{http.StatusRequestEntityTooLarge, "request_too_large", errors.New("the request is incomplete, or over the limit of 32 MiB")}
	}
	asked, err := inspect(body.Bytes())
	if err == nil && asked.reach != "" && !m.AllowServerTools {
		err = m.warn(hint.New("refused a request with "+asked.reach+", which could reach other hosts", "allow it with --allow-server-tools"))
	}
	if err != nil {
		return &rejection{http.StatusBadRequest, "invalid_request_error", err}
	}
	secret, err := m.Credential.Secret(r.Context())
	if errors.Is(err, errDamagedLogin) {
		return &rejection{http.StatusServiceUnavailable, "api_error", m.warn(err)}
	} else if err != nil {
		return &rejection{http.StatusUnauthorized, "authentication_error", m.warn(err)}
	}
	return m.admit(w, r, exchange{route: route, body: body.Bytes(), asked: asked, secret: secret, vacate: vacate})
}

// exchange is a request that may be passed on.
type exchange struct {
	route, secret string
	body          []byte
	asked         inspection
	// meter is nil for a request that costs nothing.
	meter *meter
	// vacate gives up its place among those in flight.
	vacate func()
}

func (m *Model) admit(w http.ResponseWriter, r *http.Request, x exchange) *rejection {
	if x.route == countRoute {
		return m.forward(r.Context(), w, r, x)
	}
	bill, err := m.Account.Open()
	if err != nil {
		m.halt(err)
		return &rejection{http.StatusPaymentRequired, "billing_error", err}
	}
	defer func() {
		if err := m.Account.Check(); err != nil {
			time.AfterFunc(lastCall, func() { m.halt(err) })
		}
	}()
	x.meter = &meter{bill: bill, started: time.Now(), requestSize: len(x.body), askedFast: x.asked.fast, own: budget.Usage{Model: x.asked.model, Fast: x.asked.fast}}
	if x.asked.streamed {
		return m.forward(r.Context(), w, r, x)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	go func() {
		defer cancel()
		m.outlast(r.Context().Done(), ctx.Done(), x.vacate)
	}()
	return m.forward(ctx, w, r, x)
}

// outlast returns when a reply that is no stream is no longer waited for. Its
// cost is told only at its end, so that is not when its client has left, unless
// too many have.
func (m *Model) outlast(left, answered <-chan struct{}, vacate func()) {
	select {
	case <-m.ended:
		return
	case <-answered:
		return
	case <-left:
	}
	select {
	case m.abandoned <- struct{}{}:
		defer func() { <-m.abandoned }()
	default:
		return
	}
	vacate()
	select {
	case <-m.ended:
	case <-answered:
	}
}

func (m *Model) forward(ctx context.Context, w http.ResponseWriter, r *http.Request, x exchange) *rejection {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) }})
	out, err := m.outgoing(ctx, r, x)
	var reply *http.Response
	if err == nil {
		reply, err = m.transport.RoundTrip(out) // which follows no redirect
	}
	if err != nil {
		// A connection that had died while idle fails at once, and has cost nothing.
		if x.meter != nil && sent.Load() && (ctx.Err() != nil || time.Since(x.meter.started) > 2*time.Second) {
			x.meter.close()
		}
		if ctx.Err() == nil {
			_ = m.warn(hint.With(fmt.Errorf("cannot reach the model at %s: %w", m.Upstream.Host, err), "check the network, and "+BaseURLVariable+" if you set it"))
		}
		return &rejection{http.StatusBadGateway, "api_error", errors.New("the model's API cannot be reached")}
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 3 {
		return &rejection{http.StatusMisdirectedRequest, "api_error", m.warn(hint.New("the model's API answered with a redirect, which is never followed", "set "+BaseURLVariable+" to where it leads"))}
	}
	copyHeaders(w.Header(), reply.Header, x.secret, "content-type", "retry-after", "request-id", "anthropic-", "x-should-retry", "cache-control")
	switch {
	case reply.StatusCode/100 != 2:
		relayFailure(w, reply, x.secret)
	case x.meter == nil:
		relayBody(w, reply.StatusCode, reply.Body)
	default:
		x.meter.streamed = strings.Contains(reply.Header.Get("Content-Type"), "event-stream")
		defer x.meter.close() // before the client sees the end, and asks again
		relayBody(w, reply.StatusCode, io.TeeReader(reply.Body, x.meter))
	}
	return nil
}

func (m *Model) outgoing(ctx context.Context, r *http.Request, x exchange) (*http.Request, error) {
	target := m.Upstream.String() + x.route
	if r.URL.Query().Get("beta") == "true" {
		target += "?beta=true"
	}
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(x.body))
	if err != nil {
		return nil, err
	}
	copyHeaders(out.Header, r.Header, "", "anthropic-", "user-agent", "x-app", "x-stainless-", "x-claude-code-")
	maps.Copy(out.Header, m.Headers)
	out.Header.Set("Content-Type", "application/json")
	out.Header.Set("Accept", cmp.Or(r.Header.Get("Accept"), "application/json"))
	out.Header.Set("Accept-Encoding", "identity") // so that it can be metered
	if m.Credential.Variable == KeyVariable {
		out.Header.Set("X-Api-Key", x.secret)
	} else {
		out.Header.Set("Authorization", "Bearer "+x.secret)
	}
	return out, nil
}
