// Package proxy is a sandbox's HTTP and SOCKS5 proxy. It runs on the host,
// and connects only to the targets that the allowlist names.
package proxy

import (
	"bufio"
	"context"
	"net"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// Log receives warnings about refused and failed connections.
type Log interface {
	Warnf(format string, args ...any)
}

// Proxy serves one sandbox. It is safe for concurrent use.
type Proxy struct {
	dialer  *dialer
	traffic *trafficRecorder
	clients *clientSet
	log     Log
}

// New returns a proxy that allows the targets in list.
func New(list allow.List, network *outbound.Network, log Log) *Proxy {
	traffic := &trafficRecorder{log: log}
	return &Proxy{
		dialer:  &dialer{list: list, network: network, traffic: traffic},
		traffic: traffic,
		clients: &clientSet{open: map[*clientConn]int{}, halfCloseTimeout: time.Minute},
		log:     log,
	}
}

// Traffic returns the destinations that have been requested so far.
func (p *Proxy) Traffic() Traffic { return p.traffic.snapshot() }

// Serve serves both HTTP and SOCKS5 clients until the listener is closed or ctx ends.
// Ending ctx also resets the open connections.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	httpListener := newChannelListener(listener)
	defer httpListener.stop()
	server := newHTTPServer(ctx, newHTTPHandler(ctx, p.dialer, p.traffic))
	server.ConnContext = contextWithConn
	// The goroutine ends when httpListener is stopped.
	go runHTTPServer(ctx, server, httpListener)

	AcceptLoop(ctx, listener, func(conn net.Conn) {
		connCtx, client := p.clients.add(ctx, conn)
		reader := bufio.NewReader(client)
		// A client that sends nothing is left to the HTTP server, which closes the connection.
		first, _ := reader.Peek(1)
		stream := outbound.PrependBuffered(client, reader)
		if len(first) == 1 && first[0] == socksVersion {
			serveSOCKS(connCtx, p.dialer, client, stream)
			return
		}
		if !httpListener.deliver(&httpConn{Conn: stream, client: client, ctx: connCtx}) {
			_ = client.Close()
		}
	})
}

// Forward connects every client of a listener to one target, until the listener is closed or ctx ends.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, target allow.Target) {
	AcceptLoop(ctx, listener, func(conn net.Conn) {
		connCtx, client := p.clients.add(ctx, conn)
		defer client.Close()
		origin, err := p.dialer.dial(connCtx, target)
		if err != nil {
			return // The dialer has reported the failure.
		}
		client.join(connCtx, client, origin)
	})
}
