package proxy

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"time"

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
	roster  roster
	// linger is how long a server may be silent after its client's half-close,
	// which cannot be told from the client's leaving.
	linger time.Duration
}

// New returns a proxy that allows what list does.
func New(list allow.List, network *outbound.Network, log Log) *Proxy {
	return &Proxy{list: list, network: network, log: log, roster: roster{open: map[*client]int{}}, linger: time.Minute}
}

// Serve speaks both HTTP and SOCKS5 on a listener, until that closes. Ending
// ctx ends the connections.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	web := &handOff{Listener: listener, conns: make(chan net.Conn), ended: make(chan struct{})}
	defer close(web.ended)
	go serve(ctx, web, &http.Server{Handler: p.webHandler(ctx), ConnContext: withWebConn}) //nolint:gosec // see ServeHTTP
	Each(ctx, listener, func(conn net.Conn) {
		life, c := p.admit(ctx, conn)
		reader := bufio.NewReader(c)
		if first, _ := reader.Peek(1); len(first) == 1 && first[0] == socksVersion {
			p.serveSOCKS(life, c, outbound.Unread(c, reader))
			return
		}
		select {
		case web.conns <- &webConn{outbound.Unread(c, reader), c, life}:
		case <-web.ended:
			_ = c.Close()
		}
	})
}

// Forward connects all that arrives on a listener to one target, until it closes.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, target allow.Target) {
	Each(ctx, listener, func(conn net.Conn) {
		life, c := p.admit(ctx, conn)
		defer c.Close()
		if origin, err := p.dial(life, target); err == nil {
			c.join(life, c, origin)
		}
	})
}

// join carries raw bytes. conn is c, with what was read ahead put back.
func (c *client) join(ctx context.Context, conn, origin net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = origin.Close() })()
	c.resume(true)
	tunnel.Join(conn, origin)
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
	serve(ctx, listener, &http.Server{Handler: handler}) //nolint:gosec // see above
}

func serve(ctx context.Context, listener net.Listener, server *http.Server) {
	server.MaxHeaderBytes, server.BaseContext = 256<<10, func(net.Listener) context.Context { return ctx }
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
