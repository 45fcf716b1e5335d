package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// httpConn is the connection that the HTTP server sees. It carries the client and its context to the handler.
type httpConn struct {
	net.Conn
	client *clientConn
	ctx    context.Context //nolint:containedctx // The context lives exactly as long as the connection.
	// origin is set if the client believes that it is connected to this server, and not to a proxy.
	origin *allow.Target
}

// CloseWrite half-closes the client's connection.
func (c *httpConn) CloseWrite() error { return c.client.CloseWrite() }

// Reset aborts the client's connection.
func (c *httpConn) Reset() { c.client.Reset() }

type connContextKey struct{}

func contextWithConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connContextKey{}, conn)
}

// httpHandler serves CONNECT requests, and requests for an absolute URL.
type httpHandler struct {
	dialer  *dialer
	traffic *trafficRecorder
	// viaHostProxy and direct carry the requests for an absolute URL.
	viaHostProxy, direct http.RoundTripper
}

// newHTTPHandler returns a handler whose idle connections are closed when ctx ends.
func newHTTPHandler(ctx context.Context, dialer *dialer, traffic *trafficRecorder) *httpHandler {
	viaHostProxy := dialer.network().RedactingTransport()
	direct := dialer.network().Transport()
	direct.Proxy = nil
	direct.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		target, err := allow.ParseTarget(address)
		if err != nil {
			return nil, err
		}
		return dialer.dialDirect(ctx, target)
	}
	context.AfterFunc(ctx, viaHostProxy.CloseIdleConnections)
	context.AfterFunc(ctx, direct.CloseIdleConnections)
	return &httpHandler{dialer: dialer, traffic: traffic, viaHostProxy: viaHostProxy, direct: direct}
}

func (h *httpHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, _ := r.Context().Value(connContextKey{}).(*httpConn)
	// The server cancels a request when its client half-closes, but such a client still expects a response.
	// So the request follows the connection's context instead.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	stop := context.AfterFunc(conn.ctx, cancel)
	defer stop()

	if conn.origin != nil {
		r.URL.Scheme = "http"
		r.URL.Host = conn.origin.Host() // Its port is always 80.
	}
	target, err := requestTarget(r)
	switch {
	case err != nil:
		writeError(w, http.StatusBadRequest, err.Error())
	case r.Method == http.MethodConnect:
		h.connect(ctx, w, conn.client, target)
	case strings.EqualFold(r.Method, http.MethodTrace):
		// The response to TRACE would quote the credentials of the host's proxy.
		writeError(w, http.StatusMethodNotAllowed, "the proxy does not support TRACE")
	default:
		h.forward(w, r.WithContext(ctx), conn.client, target)
	}
}

func requestTarget(r *http.Request) (allow.Target, error) {
	switch {
	case r.Method == http.MethodConnect:
		return allow.ParseTarget(r.URL.Host)
	case r.URL.Scheme == "http":
		return allow.ParseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80")))
	case r.URL.Scheme == "https": // Some clients leave TLS to their proxy.
		return allow.ParseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "443")))
	}
	return allow.Target{}, errors.New("this is a proxy; send CONNECT, or a full http:// or https:// URL")
}

// connect serves a CONNECT request.
func (h *httpHandler) connect(ctx context.Context, w http.ResponseWriter, client *clientConn, target allow.Target) {
	client.markRequestSent()
	origin, err := h.dialer.dial(ctx, target)
	if err != nil {
		w.Header().Set("Connection", "close")
		h.writeDialError(w, target, err)
		return
	}
	defer origin.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	// If this write fails, join notices the broken connection.
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	client.join(ctx, outbound.PrependBuffered(conn, buffered.Reader), origin)
}

// forward serves a request for an absolute URL.
func (h *httpHandler) forward(w http.ResponseWriter, r *http.Request, client *clientConn, target allow.Target) {
	ctx := r.Context()
	if conn, isLocal, err := h.dialer.local.dial(h.dialer.list(), target); isLocal {
		if err != nil {
			h.writeDialError(w, target, err)
			return
		}
		h.forwardOver(conn, w, r, client, target)
		return
	}
	if err := h.dialer.check(target); err != nil {
		h.fail(ctx, w, target, err)
		return
	}
	reverseProxy := &httputil.ReverseProxy{
		Transport:     h.transportFor(r.URL.Scheme, target),
		FlushInterval: -1,
		Rewrite:       func(request *httputil.ProxyRequest) { rewriteRequest(request, target) },
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusSwitchingProtocols {
				client.markRaw()
			}
			h.traffic.record(ctx, target, nil)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { h.fail(ctx, w, target, err) },
	}
	relayRequest(w, r, client, reverseProxy)
}

// forwardOver sends one request over a connection to a local server, and then closes the connection.
func (h *httpHandler) forwardOver(
	conn net.Conn, w http.ResponseWriter, r *http.Request, client *clientConn, target allow.Target,
) {
	defer conn.Close()
	relayRequest(w, r, client, &httputil.ReverseProxy{
		Transport: &http.Transport{
			DialContext:        func(context.Context, string, string) (net.Conn, error) { return conn, nil },
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
		FlushInterval: -1,
		Rewrite:       func(request *httputil.ProxyRequest) { rewriteRequest(request, target) },
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { h.writeDialError(w, target, err) },
	})
}

func (h *httpHandler) transportFor(scheme string, target allow.Target) http.RoundTripper {
	if h.dialer.network().Proxy(scheme, target.String()) != nil {
		return h.viaHostProxy
	}
	return h.direct
}

// fail records a request that was refused or could not be sent, and responds with an error.
func (h *httpHandler) fail(ctx context.Context, w http.ResponseWriter, target allow.Target, err error) {
	h.traffic.record(ctx, target, err)
	h.writeDialError(w, target, err)
}

// relayRequest runs the reverse proxy for one request, and keeps the client's state up to date.
func relayRequest(w http.ResponseWriter, r *http.Request, client *clientConn, reverseProxy *httputil.ReverseProxy) {
	if r.ContentLength == 0 {
		client.markRequestSent()
	}
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { client.markRequestSent() }}
	// ReverseProxy panics if the response breaks off. The client must then see a reset, and not a clean end.
	completed := false
	defer func() {
		client.markResponseSent()
		if !completed {
			client.Reset()
		}
	}()
	_ = http.NewResponseController(w).EnableFullDuplex() // This always succeeds with HTTP/1.
	reverseProxy.ServeHTTP(w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	completed = true
}

// rewriteRequest addresses the outgoing request to the target exactly as the target was checked.
// It also restores the original query, from which ReverseProxy removes parameters that it cannot parse.
func rewriteRequest(request *httputil.ProxyRequest, target allow.Target) {
	out := request.Out
	out.URL = &url.URL{
		Scheme:   out.URL.Scheme,
		Host:     target.String(),
		Path:     out.URL.Path,
		RawPath:  out.URL.RawPath,
		RawQuery: request.In.URL.RawQuery,
	}
	// The Host header has no port if the client gave none. An IPv6 address keeps its port to keep its brackets.
	out.Host = target.String()
	if request.In.URL.Port() == "" && !target.Addr.Is6() {
		out.Host = target.Host()
	}
}

// writeDialError explains a failure without revealing details of the host's network to the sandbox.
func (h *httpHandler) writeDialError(w http.ResponseWriter, target allow.Target, err error) {
	refusal, isRefused := errors.AsType[*refusedError](err)
	switch {
	case !isRefused:
		writeError(w, http.StatusBadGateway, target.String()+" cannot be reached")
	case refusal.resolved.IsValid():
		writeError(w, http.StatusForbidden, "blocked "+target.String()+", which resolves to a private address")
	default:
		writeError(w, http.StatusForbidden, refusal.advice(h.traffic.updateCommand))
	}
}

func writeError(w http.ResponseWriter, status int, message string) {
	http.Error(w, "parallel-cc: "+message, status)
}
