package proxy

import (
	"bufio"
	"context"
	"net"
	"net/http"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/tunnel"
)

// Log is where refusals are told.
type Log interface {
	Warnf(format string, args ...any)
}

// Proxy serves one sandbox. It is safe for concurrent use.
type Proxy struct {
	list    allow.List
	network *outbound.Network
	log     Log
	tally   tally
}

// New returns a proxy that allows what list does.
func New(list allow.List, network *outbound.Network, log Log) *Proxy {
	return &Proxy{list: list, network: network, log: log}
}

// Serve speaks both HTTP and SOCKS5 on a listener, until that closes. Ending
// ctx ends the connections.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	web := &handOff{Listener: listener, conns: make(chan net.Conn), ended: make(chan struct{})}
	defer close(web.ended)
	go ServeHTTP(ctx, web, p.webHandler(ctx))
	Each(ctx, listener, func(conn net.Conn) {
		reader := bufio.NewReader(conn)
		if first, _ := reader.Peek(1); len(first) == 1 && first[0] == socksVersion {
			p.serveSOCKS(ctx, outbound.Unread(conn, reader))
			return
		}
		select {
		case web.conns <- outbound.Unread(conn, reader):
		case <-web.ended:
			_ = conn.Close()
		}
	})
}

// Forward connects all that arrives on a listener to one target, until it closes.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, target allow.Target) {
	Each(ctx, listener, func(conn net.Conn) {
		defer conn.Close()
		if origin, err := p.dial(ctx, target); err == nil {
			join(ctx, conn, origin)
		}
	})
}

func join(ctx context.Context, client, origin net.Conn) {
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), origin.Close() })()
	tunnel.Join(client, origin)
}

// Each gives every connection to serve, which owns it, until the listener closes or ctx ends.
func Each(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// ServeHTTP answers a sandbox's requests until ctx ends. It has no timeouts: a
// stream lasts as long as it lasts, and the listener bounds the connections.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, MaxHeaderBytes: 256 << 10, BaseContext: func(net.Listener) context.Context { return ctx }} //nolint:gosec // see above
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener)
}

// handOff is the listener of the connections that turned out to be HTTP.
type handOff struct {
	net.Listener
	conns chan net.Conn
	ended chan struct{}
}

func (h *handOff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ended:
		return nil, net.ErrClosed
	}
}
