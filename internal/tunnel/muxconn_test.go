package tunnel

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// dyingConn is a connection whose writes can be made to fail, and whose Close does not return until it is released.
type dyingConn struct {
	net.Conn
	isBroken atomic.Bool
	// closing is closed when Close has been called.
	closing  chan struct{}
	released chan struct{}
}

func (c *dyingConn) Write(p []byte) (int, error) {
	if c.isBroken.Load() {
		return 0, io.ErrClosedPipe
	}
	return c.Conn.Write(p)
}

func (c *dyingConn) Close() error {
	close(c.closing)
	<-c.released
	return c.Conn.Close()
}

// openOverDyingConn returns a call on a new tunnel, the tunnel's connection, and the peer's end of that connection.
func openOverDyingConn(t *testing.T) (*Call, *dyingConn, net.Conn) {
	t.Helper()
	ours, peer := net.Pipe()
	go func() { _, _ = io.Copy(io.Discard, peer) }()
	go func() { _, _ = io.WriteString(peer, magic+"\x02") }()
	conn := &dyingConn{Conn: ours, closing: make(chan struct{}), released: make(chan struct{})}
	host, err := Host(conn)
	must(t, err)
	t.Cleanup(func() { _ = host.Close() })
	call, err := host.Open(Request{Connect: 1})
	must(t, err)
	return call, conn, peer
}

// yamux's readers spin from the moment that the tunnel has ended until they return.
func TestReadersReturnWhileTheConnectionOfADeadPeerIsClosing(t *testing.T) {
	t.Parallel()
	call, conn, peer := openOverDyingConn(t)
	defer close(conn.released)
	returned := make(chan struct{})
	go func() {
		_, _ = call.NextEvent()
		close(returned)
	}()
	must(t, peer.Close())
	select {
	case <-returned:
	case <-time.After(30 * time.Second):
		t.Fatal("the reader did not return")
	}
}

func TestAFailedWriteEndsTheTunnelOnlyOnceReadingHasEnded(t *testing.T) {
	t.Parallel()
	call, conn, _ := openOverDyingConn(t)
	conn.isBroken.Store(true)
	go func() { _ = call.SendControl(Control{Signal: SIGTERM}) }()
	<-conn.closing
	select {
	case <-call.tunnel.Ended():
		t.Error("the tunnel ended while yamux was still reading, which makes its readers spin")
	default:
	}
	close(conn.released)
	if _, err := call.NextEvent(); err == nil {
		t.Error("the reader got no error")
	}
}
