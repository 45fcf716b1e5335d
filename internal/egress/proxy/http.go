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

// webConn brings a client through the HTTP server, to its handlers.
type webConn struct {
	net.Conn
	client *client
	life   context.Context //nolint:containedctx // it is the connection's
}

func (c *webConn) CloseWrite() error { return c.client.CloseWrite() }
func (c *webConn) Reset()            { c.client.Reset() }

type webConnKey struct{}

func withWebConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, webConnKey{}, conn)
}

// webHandler takes CONNECT, and requests for a whole URL. It lasts as long as ctx.
func (p *Proxy) webHandler(ctx context.Context) http.Handler {
	relayed, direct := p.network.Relay(), p.network.Transport()
	direct.Proxy = nil
	direct.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		target, err := allow.ParseTarget(address)
		if err != nil {
			return nil, err
		}
		return p.dialDirect(ctx, target)
	}
	context.AfterFunc(ctx, relayed.CloseIdleConnections)
	context.AfterFunc(ctx, direct.CloseIdleConnections)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := r.Context().Value(webConnKey{}).(*webConn)
		c := conn.client
		// Not the request's own context, which a client's half-close would end.
		life, end := context.WithCancel(context.WithoutCancel(r.Context()))
		defer end()
		defer context.AfterFunc(conn.life, end)()
		r = r.WithContext(life)
		target, err := targetOf(r)
		switch {
		case err != nil:
			http.Error(w, "parallel-cc: "+err.Error(), http.StatusBadRequest)
		case r.Method == http.MethodConnect:
			p.connect(life, w, c, target)
		case strings.EqualFold(r.Method, http.MethodTrace): // its answer would quote the login of this machine's proxy
			http.Error(w, "parallel-cc: TRACE is not passed on", http.StatusMethodNotAllowed)
		case !p.list.Allows(target):
			p.fail(life, w, target, &Refusal{Target: target})
		case p.network.Proxy(r.URL.Scheme, target.String()) != nil:
			p.relay(w, r, c, target, relayed)
		default:
			p.relay(w, r, c, target, direct)
		}
	})
}

func targetOf(r *http.Request) (allow.Target, error) {
	switch {
	case r.Method == http.MethodConnect:
		return allow.ParseTarget(r.URL.Host)
	case r.URL.Scheme == "http":
		return allow.ParseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80")))
	case r.URL.Scheme == "https": // from a client that leaves TLS to its proxy
		return allow.ParseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "443")))
	}
	return allow.Target{}, errors.New("this is a proxy, which takes CONNECT and http:// or https:// URLs")
}

func (p *Proxy) connect(ctx context.Context, w http.ResponseWriter, c *client, target allow.Target) {
	c.awaitAnswer()
	origin, err := p.dial(ctx, target)
	if err != nil {
		w.Header().Set("Connection", "close")
		explain(w, target, err)
		return
	}
	defer origin.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // join notices a failure
	c.join(ctx, outbound.Unread(conn, buffered.Reader), origin)
}

func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, c *client, target allow.Target, transport http.RoundTripper) {
	if r.ContentLength == 0 {
		c.awaitAnswer()
	}
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { c.awaitAnswer() }}
	whole := false
	defer func() {
		if c.resume(false); !whole { // ReverseProxy panics if the answer breaks off
			c.Reset()
		}
	}()
	_ = http.NewResponseController(w).EnableFullDuplex() // it is HTTP/1, which can
	(&httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out.URL
			// As it was checked, and with a query that ReverseProxy has not tidied.
			*out = url.URL{Scheme: out.Scheme, Host: target.String(), Path: out.Path, RawPath: out.RawPath, RawQuery: r.URL.RawQuery}
			if request.Out.Host = target.String(); r.URL.Port() == "" && !target.Addr.Is6() {
				request.Out.Host = target.Host()
			}
		},
		ModifyResponse: func(answer *http.Response) error {
			if answer.StatusCode == http.StatusSwitchingProtocols {
				c.resume(true)
			}
			p.record(r.Context(), target, nil)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(r.Context(), w, target, err) },
	}).ServeHTTP(w, r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	whole = true
}

func (p *Proxy) fail(ctx context.Context, w http.ResponseWriter, target allow.Target, err error) {
	p.record(ctx, target, err)
	explain(w, target, err)
}

// explain keeps the details of this machine's network from the sandbox.
func explain(w http.ResponseWriter, target allow.Target, err error) {
	switch refusal, refused := errors.AsType[*Refusal](err); {
	case !refused:
		http.Error(w, "parallel-cc: "+target.String()+" cannot be reached", http.StatusBadGateway)
	case refusal.Answer.IsValid():
		http.Error(w, "parallel-cc: refused "+target.String()+", which is at a private address", http.StatusForbidden)
	default:
		http.Error(w, "parallel-cc: "+refusal.Error(), http.StatusForbidden)
	}
}
