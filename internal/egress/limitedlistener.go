package egress

import (
	"net"
	"sync"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/tunnel"
)

// limitedListener shares a limit on open connections with other listeners.
type limitedListener struct {
	*client.Listener
	// slots holds one element for each open connection of all those listeners.
	slots chan struct{}
	// onFull is called when a connection has to wait for a slot.
	onFull func()
	// stopped is closed when the listener's group stops.
	stopped <-chan struct{}

	mu     sync.Mutex
	closed bool
	// accepted counts the connections that Accept has returned, or is about to.
	accepted int
}

func (l *limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if !l.count() || !l.takeSlot() {
		tunnel.Reset(conn)
		return nil, net.ErrClosed
	}
	return &limitedConn{Conn: conn, release: sync.OnceFunc(func() { <-l.slots })}, nil
}

// count counts a connection, and reports false if the listener has been closed.
func (l *limitedListener) count() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	l.accepted++
	return true
}

// takeSlot waits for a free slot, and reports false if the group stops first.
func (l *limitedListener) takeSlot() bool {
	if len(l.slots) == cap(l.slots) {
		l.onFull()
	}
	select {
	case l.slots <- struct{}{}:
		return true
	case <-l.stopped:
		return false
	}
}

// close closes the listener, and returns how many connections it has accepted.
func (l *limitedListener) close() (accepted int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	_ = l.Close()
	return l.accepted
}

// limitedConn frees its slot when it is closed or reset.
type limitedConn struct {
	net.Conn
	release func()
}

func (c *limitedConn) CloseWrite() error { return tunnel.CloseWrite(c.Conn) }

func (c *limitedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func (c *limitedConn) Reset() {
	defer c.release()
	tunnel.Reset(c.Conn)
}
