package client

import (
	"cmp"
	"context"
	"net"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/tunnel"
)

// MaxConnections bounds those that are open at once on one Listener. Further
// ones wait their turn.
const MaxConnections = 512

// acceptors is how many calls wait in the guest, so that a connection does not
// first cost a round trip.
const acceptors = 4

// Listener is a socket inside the sandbox, whose connections arrive here.
type Listener struct {
	box      *Sandbox
	socket   tunnel.Socket
	slots    chan struct{}
	accepted chan net.Conn
	closed   chan struct{}
	stop     func()
	open     atomic.Int64
	full     chan struct{}
	filled   sync.Once
	asks     chan control
	arrivals chan tunnel.Arrivals
}

// Listen opens a socket inside. It lasts until it or the tunnel is closed, and
// ctx bounds only the opening.
func (s *Sandbox) Listen(ctx context.Context, socket tunnel.Socket) (*Listener, error) {
	l := &Listener{
		box: s, slots: make(chan struct{}, MaxConnections), accepted: make(chan net.Conn), closed: make(chan struct{}), full: make(chan struct{}),
		asks: make(chan control), arrivals: make(chan tunnel.Arrivals, 1),
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	l.stop = sync.OnceFunc(func() {
		end()
		close(l.closed)
	})
	opened, ended := make(chan tunnel.Socket, 1), make(chan error, 1)
	go func() {
		defer l.stop()
		ended <- s.carryOut(life, exchange{
			request:  tunnel.Request{Listen: &socket},
			controls: l.asks,
			observe: func(event tunnel.Event) error {
				if event.AcceptStats != nil && len(l.arrivals) == 0 {
					l.arrivals <- *event.AcceptStats
					return nil
				}
				if event.Listening == nil || len(opened) > 0 {
					return errInvalidEvent
				}
				opened <- *event.Listening
				return nil
			},
		})
	}()
	select {
	case l.socket = <-opened:
	case err := <-ended:
		return nil, cmp.Or(err, net.ErrClosed)
	case <-ctx.Done():
		l.stop()
		return nil, context.Cause(ctx)
	}
	for range acceptors {
		go l.acceptAll()
	}
	return l, nil
}

// acceptAll ends with the listener.
func (l *Listener) acceptAll() {
	defer l.stop()
	for {
		select {
		case l.slots <- struct{}{}:
		case <-l.closed:
			return
		}
		call, err := l.box.tunnel.Open(tunnel.Request{Accept: &l.socket})
		if err != nil {
			return
		}
		if event, _ := call.NextEvent(); !event.Connected {
			call.Close()
			return
		}
		if l.open.Add(1) == MaxConnections {
			l.filled.Do(func() { close(l.full) })
		}
		conn := call.Conn(func() {
			l.open.Add(-1)
			<-l.slots
		})
		select {
		case l.accepted <- conn:
		case <-l.closed:
			_ = conn.Close()
		}
	}
}

// Dial connects to a port on the sandbox's loopback. The connection has
// CloseWrite, and ends with the tunnel at the latest.
func (s *Sandbox) Dial(port uint16) (net.Conn, error) {
	call, err := s.tunnel.Open(tunnel.Request{Connect: port})
	if err != nil {
		return nil, s.lost(err)
	}
	event, err := call.NextEvent()
	if event.Connected {
		return call.Conn(func() {}), nil
	}
	if call.Close(); event.Failure != nil {
		return nil, event.Failure
	}
	return nil, s.lost(cmp.Or(err, errInvalidEvent))
}

// Accept implements net.Listener. Its connections have CloseWrite.
func (l *Listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// Arrivals accounts for the connections made so far to a TCP socket, of which
// some may not be here yet. It must not be called concurrently.
func (l *Listener) Arrivals(ctx context.Context) (tunnel.Arrivals, error) {
	for asks := l.asks; ; {
		select {
		case asks <- control{tunnel.Control{RequestStats: true}, make(chan struct{})}:
			asks = nil
		case arrivals := <-l.arrivals:
			return arrivals, nil
		case <-l.closed:
			return tunnel.Arrivals{}, net.ErrClosed
		case <-ctx.Done():
			return tunnel.Arrivals{}, context.Cause(ctx)
		}
	}
}

// Full is closed the first time that MaxConnections are open.
func (l *Listener) Full() <-chan struct{} { return l.full }

// Close leaves open the connections that were accepted.
func (l *Listener) Close() error {
	l.stop()
	return nil
}

// Addr is the address inside the sandbox.
func (l *Listener) Addr() net.Addr { return addr{l.socket.Network, l.socket.Address} }

type addr struct{ network, address string }

func (a addr) Network() string { return a.network }
func (a addr) String() string  { return a.address }
