package egress

import (
	"context"
	"net"
	"net/http"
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
	o.warnedFull.Do(func() {
		o.log.Warnf("the sandbox has reached the limit of %d open connections to %s; new ones wait until one closes",
			client.MaxConnections, listener.Addr())
	})
}

// listenerGroup is a set of listeners inside the sandbox that stop together.
type listenerGroup struct {
	opener *listenerOpener
	ctx    context.Context //nolint:containedctx // The context is the lifetime of the group.
	// stop ends the listeners, their connections and their goroutines.
	stop      context.CancelFunc
	listeners []*client.Listener
}

// listen opens a socket inside the sandbox, serves the socket until the group stops, and returns its address.
// ctx limits only the opening.
func (g *listenerGroup) listen(ctx context.Context, network, address string, serve serveFunc) (string, error) {
	socket := tunnel.Socket{Network: network, Address: address, WaitIfInUse: g.opener.queue}
	listener, err := g.opener.sandbox.Listen(ctx, socket)
	if err != nil {
		return "", err
	}
	g.listeners = append(g.listeners, listener)
	go serve(g.ctx, listener)
	go g.opener.warnWhenFull(g.ctx, listener)
	return listener.Addr().String(), nil
}

// countArrivals adds up the connections that have been made to the group's listeners.
// A listener that does not answer soon counts as having none, because the sandbox may be stalled or gone.
func (g *listenerGroup) countArrivals() tunnel.AcceptStats {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	results := make([]tunnel.AcceptStats, len(g.listeners))
	var requests sync.WaitGroup
	for i, listener := range g.listeners {
		requests.Go(func() { results[i], _ = listener.AcceptStats(ctx) })
	}
	requests.Wait()
	var total tunnel.AcceptStats
	for _, result := range results {
		total.Accepted += result.Accepted
		total.Queued = total.Queued || result.Queued
	}
	return total
}
