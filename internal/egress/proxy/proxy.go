// Package proxy is a sandbox's HTTP and SOCKS5 proxy. It runs on the host,
// and connects only to the targets that the allowlist names.
package proxy

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
)

// Log receives warnings about refused and failed connections.
type Log interface {
	Warnf(format string, args ...any)
}

// Options configures a proxy.
type Options struct {
	Hosts allow.List
	// Network may be nil if Hosts is empty, and Serve is not used.
	Network *outbound.Network
	Local   Local
	// UpdateCommand, if set, is the command that adds to Hosts, without its flag. A refusal then suggests it.
	UpdateCommand string
}

// Proxy serves one sandbox. It is safe for concurrent use.
type Proxy struct {
	dialer  *dialer
	traffic *trafficRecorder
	clients *clientSet
	log     Log

	// plainHTTP takes the connections that ForwardName passes to the host's HTTP proxy. It is started on first use.
	plainHTTP      *channelListener
	startPlainHTTP sync.Once
}

// New returns a proxy that allows the targets in options.Hosts.
func New(options Options, log Log) *Proxy {
	traffic := &trafficRecorder{log: log, updateCommand: options.UpdateCommand}
	p := &Proxy{
		dialer:  &dialer{local: options.Local, traffic: traffic},
		traffic: traffic,
		clients: &clientSet{open: map[*clientConn]int{}, halfCloseTimeout: time.Minute},
		log:     log,
	}
	p.SetHosts(options.Hosts, options.Network)
	return p
}

// Hosts returns the current allowlist.
func (p *Proxy) Hosts() allow.List { return p.dialer.list() }

// SetHosts replaces the allowlist for later connections. If the proxy has had a network, network must be the same.
func (p *Proxy) SetHosts(hosts allow.List, network *outbound.Network) {
	p.dialer.policy.Store(&policy{list: hosts, network: network})
}

// Traffic returns the destinations that have been requested so far.
func (p *Proxy) Traffic() Traffic { return p.traffic.snapshot() }

// RefuseLookup records that a name was looked up which no rule allows, and says how to allow it.
func (p *Proxy) RefuseLookup(ctx context.Context, name string) {
	target := allow.Target{Name: name}
	p.traffic.record(ctx, target, &refusedError{target: target})
}

// Serve serves both HTTP and SOCKS5 clients until the listener is closed or ctx ends.
// Ending ctx also resets the open connections.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	httpListener := p.startHTTPServer(ctx)
	defer httpListener.stop()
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
		httpListener.deliver(&httpConn{Conn: stream, client: client, ctx: connCtx})
	})
}

// startHTTPServer serves the connections that are delivered to the result, until that is stopped or ctx ends.
func (p *Proxy) startHTTPServer(ctx context.Context) *channelListener {
	listener := newChannelListener()
	server := newHTTPServer(ctx, newHTTPHandler(ctx, p.dialer, p.traffic))
	server.ConnContext = contextWithConn
	go runHTTPServer(ctx, server, listener)
	return listener
}

// Forward connects every client of a listener to one target, until the listener is closed or ctx ends.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, target allow.Target) {
	AcceptLoop(ctx, listener, func(conn net.Conn) {
		connCtx, client := p.clients.add(ctx, conn)
		defer client.Close()
		origin, err := p.dialer.dialOut(connCtx, target)
		if err != nil {
			// The dialer has reported the failure. The client must not mistake it for an empty response.
			client.Reset()
			return
		}
		client.join(connCtx, client, origin)
	})
}

// ForwardName is Forward for the listener of an allowed name. Every call must have the same ctx.
//
// If the host has a proxy for plain HTTP, port 80 is sent to that proxy as HTTP requests, because corporate proxies
// commonly refuse to CONNECT to that port.
func (p *Proxy) ForwardName(ctx context.Context, listener net.Listener, target allow.Target) {
	const httpPort = 80
	if target.Port != httpPort || p.dialer.network().Proxy("http", target.String()) == nil {
		p.Forward(ctx, listener, target)
		return
	}
	AcceptLoop(ctx, listener, func(conn net.Conn) {
		p.startPlainHTTP.Do(func() { p.plainHTTP = p.startHTTPServer(ctx) })
		connCtx, client := p.clients.add(ctx, conn)
		p.plainHTTP.deliver(&httpConn{Conn: client, client: client, ctx: connCtx, origin: &target})
	})
}
