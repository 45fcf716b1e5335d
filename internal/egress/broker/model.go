package broker

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/hint"
)

// The only two routes of the API that the broker passes on.
const (
	messagesRoute    = "/v1/messages"
	countTokensRoute = "/v1/messages/count_tokens" //nolint:gosec // This is a path, not a credential.
)

const (
	// maxRequestSize is the API's own limit.
	maxRequestSize = 32 << 20
	// haltDelay gives an agent time to act on the response that used up its budget.
	haltDelay = 10 * time.Second
)

// Model is the broker for the model API. The API is itself a way out of the sandbox,
// so the broker passes on only what an agent needs.
type Model struct {
	// Placeholder is what the sandbox sends in place of the credential.
	Placeholder string

	options  ModelOptions
	upstream *upstream
	pricer   *pricer
	limiter  *limiter
	log      *limitedLog
	// active is read-locked by each request, so that Wait can take the write lock to wait for them all.
	active sync.RWMutex
	halted chan error
}

// NewModel returns a broker that works until ctx ends.
func NewModel(ctx context.Context, options ModelOptions, transport http.RoundTripper, log Log) *Model {
	limited := &limitedLog{Log: log}
	return &Model{
		Placeholder: newPlaceholder(),
		options:     options,
		upstream:    &upstream{options: options, transport: transport, log: limited},
		pricer:      newPricer(options, log),
		limiter:     newLimiter(ctx.Done()),
		log:         limited,
		halted:      make(chan error, 1),
	}
}

// Env returns the NAME=VALUE entries that point an agent at the broker.
// address is the HOST:PORT at which the broker listens inside the sandbox.
func (m *Model) Env(address string) []string {
	env := []string{BaseURLVariable + "=http://" + address, m.options.Credential.Variable + "=" + m.Placeholder}
	if strings.EqualFold(m.options.Upstream.Hostname(), anthropicHost) {
		// Claude Code takes the broker for a gateway, which may lack these features. So it leaves fine-grained
		// streaming off, and older versions also leave tool search off.
		env = append(env, "ENABLE_TOOL_SEARCH=true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING=1")
	}
	return env
}

// Halted returns a channel that receives the reason to end the run once the run may spend no more.
func (m *Model) Halted() <-chan error { return m.halted }

// halt sends a reason to the Halted channel, unless another reason is waiting there.
func (m *Model) halt(reason error) {
	select {
	case m.halted <- reason:
	default:
	}
}

// Wait blocks until every request in progress has ended and has been charged.
func (m *Model) Wait() {
	m.active.Lock()
	defer m.active.Unlock()
}

// ServeHTTP implements http.Handler.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.active.RLock()
	defer m.active.RUnlock()
	if rejection := m.serve(w, r); rejection != nil {
		rejection.write(w)
	}
}

// modelRequest is a request that has passed the broker's checks.
type modelRequest struct {
	// original is the sandbox's request. Its body has been read into body.
	original *http.Request
	body     []byte
	info     requestInfo
	// secret is the user's real credential.
	secret string
	// meter is nil for a request that costs nothing.
	meter *meter
}

func (r modelRequest) route() string { return r.original.URL.EscapedPath() }

// serve handles one request. If serve returns a rejection, it has written no response.
func (m *Model) serve(w http.ResponseWriter, r *http.Request) *rejection {
	if rejection := m.checkAccess(r); rejection != nil {
		return rejection
	}
	releaseSlot, ok := m.limiter.acquire(r.Context())
	if !ok {
		return nil // The client has disconnected.
	}
	defer releaseSlot()
	request, rejection := m.readRequest(w, r)
	if rejection != nil {
		return rejection
	}
	if request.route() == countTokensRoute {
		return m.upstream.forward(r.Context(), w, request)
	}
	return m.forwardMetered(w, request, releaseSlot)
}

// checkAccess checks the route and the placeholder.
func (m *Model) checkAccess(r *http.Request) *rejection {
	route := r.URL.EscapedPath()
	if r.Method != http.MethodPost || (route != messagesRoute && route != countTokensRoute) {
		m.log.Debugf("blocked a request to the model API: %.20s %.200s", r.Method, route)
		return reject(http.StatusForbidden,
			errors.New("only POST "+messagesRoute+" and "+countTokensRoute+" are allowed from the sandbox"))
	}
	if !hasPlaceholder(r, m.Placeholder) {
		return reject(http.StatusUnauthorized,
			errors.New("wrong credential; use the value of "+m.options.Credential.Variable+" in the sandbox"))
	}
	return nil
}

// readRequest reads and checks the whole body, and then fetches the user's credential.
func (m *Model) readRequest(w http.ResponseWriter, r *http.Request) (modelRequest, *rejection) {
	body, err := readBody(w, r)
	if err != nil {
		return modelRequest{}, reject(http.StatusRequestEntityTooLarge, err)
	}
	info, err := inspectRequest(body)
	if err != nil {
		return modelRequest{}, reject(http.StatusBadRequest, err)
	}
	if info.serverFeature != "" && !m.options.AllowServerTools {
		err := hint.New("blocked a model request that uses "+info.serverFeature+", which could bypass the allowlist",
			"allow it with --allow-server-tools")
		m.log.warn(err)
		return modelRequest{}, reject(http.StatusBadRequest, err)
	}
	secret, err := m.options.Credential.Secret(r.Context())
	if err != nil {
		m.log.warn(err)
		return modelRequest{}, rejectCredential(err)
	}
	return modelRequest{original: r, body: body, info: info, secret: secret}, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// With MinRead bytes to spare, ReadFrom reaches the end of the body without growing the buffer.
	capacity := min(max(r.ContentLength, 0), maxRequestSize) + bytes.MinRead
	body := bytes.NewBuffer(make([]byte, 0, capacity))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestSize)); err != nil {
		return nil, errors.New("the request body is incomplete or larger than 32 MiB")
	}
	return body.Bytes(), nil
}

// forwardMetered forwards a request that costs money, if the budget allows another request.
func (m *Model) forwardMetered(w http.ResponseWriter, request modelRequest, releaseSlot func()) *rejection {
	bill, err := m.options.Account.OpenBill()
	if err != nil {
		m.halt(err)
		return reject(http.StatusPaymentRequired, err)
	}
	defer m.scheduleHaltIfSpent()
	request.meter = newMeter(bill, m.pricer, request.info, len(request.body))
	clientCtx := request.original.Context()
	if request.info.streamed {
		return m.upstream.forward(clientCtx, w, request)
	}
	// A response that is not streamed reports its cost only at its end,
	// so the upstream request goes on after the client has disconnected.
	ctx, cancel := context.WithCancel(context.WithoutCancel(clientCtx))
	defer cancel()
	go func() {
		defer cancel()
		m.limiter.waitForResponse(ctx.Done(), clientCtx.Done(), releaseSlot)
	}()
	return m.upstream.forward(ctx, w, request)
}

func (m *Model) scheduleHaltIfSpent() {
	if err := m.options.Account.Check(); err != nil {
		time.AfterFunc(haltDelay, func() { m.halt(err) })
	}
}
