package client

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/tunnel"
)

// MaxConnections is the most connections that one Listener has open at once.
// Further connections wait in the sandbox until others close.
const MaxConnections = 512

// pendingAccepts is the number of Accept calls that wait in the guest, so that
// a new connection does not have to wait for a round trip.
const pendingAccepts = 4

// Listener is a net.Listener for a socket inside the sandbox.
type Listener struct {
	tunnel *tunnel.Tunnel
	socket tunnel.Socket

	// stop ends the Listen call, and closes closed. It may be called repeatedly.
	stop   func()
	closed chan struct{}

	// listening, statsRequests and stats exchange messages with the Listen call.
	listening     chan tunnel.Socket
	statsRequests chan queuedControl
	stats         chan tunnel.AcceptStats

	// slots holds one element for each open connection and each pending Accept call.
	slots     chan struct{}
	accepted  chan net.Conn
	openConns atomic.Int64
	full      chan struct{}
	fullOnce  sync.Once
}

// Listen opens a socket inside the sandbox, which stays open until the listener or
// the tunnel is closed. Once Listen has returned, ctx no longer affects the listener.
func (c *Client) Listen(ctx context.Context, socket tunnel.Socket) (*Listener, error) {
	return c.listen(ctx, socket, pendingAccepts)
}

// ListenSparingly is Listen for one of very many sockets. It uses less of the sandbox's memory,
// and takes a little longer over a burst of connections.
func (c *Client) ListenSparingly(ctx context.Context, socket tunnel.Socket) (*Listener, error) {
	return c.listen(ctx, socket, 1)
}

func (c *Client) listen(ctx context.Context, socket tunnel.Socket, accepts int) (*Listener, error) {
	callCtx, endCall := context.WithCancel(context.WithoutCancel(ctx))
	l := newListener(c.tunnel, endCall)
	ended := make(chan error, 1)
	go func() { // It ends with the listener.
		defer l.stop()
		ended <- c.do(callCtx, callSpec{
			request:  tunnel.Request{Listen: &socket},
			controls: l.statsRequests,
			onEvent:  l.handleEvent,
		})
	}()
	select {
	case l.socket = <-l.listening:
	case err := <-ended:
		return nil, cmp.Or(err, net.ErrClosed)
	case <-ctx.Done():
		l.stop()
		return nil, context.Cause(ctx)
	}
	for range accepts {
		go l.acceptLoop()
	}
	return l, nil
}

func newListener(t *tunnel.Tunnel, endCall func()) *Listener {
	l := &Listener{
		tunnel:        t,
		closed:        make(chan struct{}),
		listening:     make(chan tunnel.Socket, 1),
		statsRequests: make(chan queuedControl),
		stats:         make(chan tunnel.AcceptStats, 1),
		slots:         make(chan struct{}, MaxConnections),
		accepted:      make(chan net.Conn),
		full:          make(chan struct{}),
	}
	l.stop = sync.OnceFunc(func() {
		endCall()
		close(l.closed)
	})
	return l
}

// handleEvent passes on an event of the Listen call. It never blocks: an event
// is invalid if the previous one of its kind has not been consumed.
func (l *Listener) handleEvent(event tunnel.Event) error {
	switch {
	case event.AcceptStats != nil && len(l.stats) == 0:
		l.stats <- *event.AcceptStats
	case event.Listening != nil && len(l.listening) == 0:
		l.listening <- *event.Listening
	default:
		return errInvalidEvent
	}
	return nil
}

// acceptLoop keeps one Accept call waiting in the guest while a slot is free. It
// returns when the listener is closed, and closes the listener if a call fails.
func (l *Listener) acceptLoop() {
	defer l.stop()
	for {
		select {
		case l.slots <- struct{}{}:
		case <-l.closed:
			return
		}
		conn, ok := l.acceptFromGuest()
		if !ok {
			return
		}
		select {
		case l.accepted <- conn:
		case <-l.closed:
			_ = conn.Close()
		}
	}
}

// acceptFromGuest waits for one connection. The caller has taken a slot, which the connection frees when it ends.
func (l *Listener) acceptFromGuest() (net.Conn, bool) {
	call, err := l.tunnel.Open(tunnel.Request{Accept: &l.socket})
	if err != nil {
		return nil, false
	}
	event, _ := call.NextEvent()
	if !event.Connected {
		call.Close()
		return nil, false
	}
	open := l.openConns.Add(1)
	if open == MaxConnections {
		l.fullOnce.Do(func() { close(l.full) })
	}
	return call.Conn(l.releaseSlot), true
}

func (l *Listener) releaseSlot() {
	l.openConns.Add(-1)
	<-l.slots
}

// Accept implements net.Listener. Its connections have a CloseWrite method.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// AcceptStats asks the guest about the connections made so far to a TCP socket, some of
// which may not have reached Accept yet. It must not be called concurrently.
func (l *Listener) AcceptStats(ctx context.Context) (tunnel.AcceptStats, error) {
	requests := l.statsRequests
	for {
		select {
		case requests <- newQueuedControl(tunnel.Control{RequestStats: true}):
			requests = nil // A nil channel disables this case, so the request is sent only once.
		case stats := <-l.stats:
			return stats, nil
		case <-l.closed:
			return tunnel.AcceptStats{}, net.ErrClosed
		case <-ctx.Done():
			return tunnel.AcceptStats{}, context.Cause(ctx)
		}
	}
}

// Full returns a channel that is closed the first time that MaxConnections connections are open.
func (l *Listener) Full() <-chan struct{} { return l.full }

// Close closes the socket. The connections that were accepted stay open.
func (l *Listener) Close() error {
	l.stop()
	return nil
}

// Addr returns the socket's address inside the sandbox.
func (l *Listener) Addr() net.Addr { return socketAddr{socket: l.socket} }

// socketAddr implements net.Addr.
type socketAddr struct{ socket tunnel.Socket }

func (a socketAddr) Network() string { return a.socket.Network }
func (a socketAddr) String() string  { return a.socket.Address }
