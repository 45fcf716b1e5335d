package egress

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// anyLoopbackPort makes the guest choose a free port.
const anyLoopbackPort = "127.0.0.1:0"

// serveFunc serves a listener until ctx ends.
type serveFunc func(ctx context.Context, listener net.Listener)

func serveHTTP(handler http.Handler) serveFunc {
	return func(ctx context.Context, listener net.Listener) { proxy.ServeHTTP(ctx, listener, handler) }
}

// listenerOpener holds what all listeners of one gateway have in common.
type listenerOpener struct {
	sandbox *client.Client
	// queue lets a listener wait for an address that another gateway is still using.
	queue      bool
	log        provider.Log
	warnedFull sync.Once
}

// newGroup returns an empty group. The group keeps the values of ctx, but only its stop function ends it.
func (o *listenerOpener) newGroup(ctx context.Context) *listenerGroup {
	groupCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	return &listenerGroup{opener: o, ctx: groupCtx, stop: stop}
}

// warnWhenFull waits until a listener reaches its connection limit or ctx ends. A gateway warns at most once.
func (o *listenerOpener) warnWhenFull(ctx context.Context, listener *client.Listener) {
	select {
	case <-listener.Full():
	case <-ctx.Done():
		return
	}
	o.warnFull(listener.Addr().String())
}

func (o *listenerOpener) warnFull(destination string) {
	o.warnedFull.Do(func() {
		o.log.Warnf("the sandbox has reached the limit of %d open connections to %s; new ones wait until one closes",
			client.MaxConnections, destination)
	})
}

// open opens a socket inside the sandbox. ctx limits only the opening.
func (o *listenerOpener) open(ctx context.Context, network, address string) (*client.Listener, error) {
	return o.sandbox.Listen(ctx, tunnel.Socket{Network: network, Address: address, WaitIfInUse: o.queue})
}

// listenerGroup is a set of listeners inside the sandbox that stop together.
type listenerGroup struct {
	opener *listenerOpener
	ctx    context.Context //nolint:containedctx // The context is the lifetime of the group.
	// stop ends the listeners, their connections and their goroutines.
	stop context.CancelFunc

	mu        sync.Mutex
	listeners []*client.Listener
	// removedArrivals counts the connections that were made to listeners which have been removed.
	removedArrivals int
}

// listen opens a socket inside the sandbox, serves the socket until the group stops, and returns its address.
// ctx limits only the opening.
func (g *listenerGroup) listen(ctx context.Context, network, address string, serve serveFunc) (string, error) {
	listener, err := g.opener.open(ctx, network, address)
	if err != nil {
		return "", err
	}
	g.serve(listener, serve)
	return listener.Addr().String(), nil
}

// serve serves an open listener until the group stops.
func (g *listenerGroup) serve(listener *client.Listener, serve serveFunc) {
	g.add(listener)
	go serve(g.ctx, listener)
	go g.opener.warnWhenFull(g.ctx, listener)
}

// listenLimited opens a TCP socket whose connections each take one of the slots. The caller must serve it.
func (g *listenerGroup) listenLimited(address netip.AddrPort, slots chan struct{}) (*limitedListener, error) {
	listener, err := g.opener.sandbox.ListenSparingly(g.ctx, tunnel.Socket{Network: "tcp", Address: address.String()})
	if err != nil {
		return nil, err
	}
	g.add(listener)
	onFull := func() { g.opener.warnFull("allowed hosts") }
	return &limitedListener{Listener: listener, slots: slots, onFull: onFull, stopped: g.ctx.Done()}, nil
}

func (g *listenerGroup) add(listener *client.Listener) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners = append(g.listeners, listener)
}

// remove forgets a closed listener, except for the number of connections that it passed on.
func (g *listenerGroup) remove(listener *client.Listener, arrivals int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners = slices.DeleteFunc(g.listeners, func(other *client.Listener) bool { return other == listener })
	g.removedArrivals += arrivals
}

// countArrivals adds up the connections that have been made to the group's listeners.
// A listener that does not answer soon counts as having none, because the sandbox may be stalled or gone.
func (g *listenerGroup) countArrivals() tunnel.AcceptStats {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	g.mu.Lock()
	defer g.mu.Unlock()
	results := make([]tunnel.AcceptStats, len(g.listeners))
	var requests sync.WaitGroup
	for i, listener := range g.listeners {
		requests.Go(func() { results[i], _ = listener.AcceptStats(ctx) })
	}
	requests.Wait()
	total := tunnel.AcceptStats{Accepted: g.removedArrivals}
	for _, result := range results {
		total.Accepted += result.Accepted
		total.Queued = total.Queued || result.Queued
	}
	return total
}
