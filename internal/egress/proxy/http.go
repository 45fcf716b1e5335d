package proxy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// webHandler takes CONNECT, and requests for a whole URL. It lasts as long as ctx.
func (p *Proxy) webHandler(ctx context.Context) http.Handler {
	relayed, direct := p.network.Transport(), p.network.Transport()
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
		target, err := targetOf(r)
		switch {
		case err != nil:
			http.Error(w, "parallel-cc: "+err.Error(), http.StatusBadRequest)
		case r.Method == http.MethodConnect:
			p.connect(ctx, w, target)
		case !p.list.Allows(target):
			p.fail(r.Context(), w, target, &Refusal{Target: target})
		case p.network.Proxy(r.URL.Scheme, target.String()) != nil:
			p.relay(w, r, target, relayed)
		default:
			p.relay(w, r, target, direct)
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

// connect does not use the request's context, which a client's half-close would end.
func (p *Proxy) connect(ctx context.Context, w http.ResponseWriter, target allow.Target) {
	origin, err := p.dial(ctx, target)
	if err != nil {
		w.Header().Set("Connection", "close")
		explain(w, target, err)
		return
	}
	defer origin.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // join notices a failure
	join(ctx, outbound.Unread(client, buffered.Reader), origin)
}

func (p *Proxy) relay(w http.ResponseWriter, r *http.Request, target allow.Target, transport http.RoundTripper) {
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
		ModifyResponse: func(*http.Response) error {
			p.record(r.Context(), target, nil)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(r.Context(), w, target, err) },
	}).ServeHTTP(w, r)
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
