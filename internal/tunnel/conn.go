package tunnel

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// ProxyVariable holds the address of the sandbox's proxy, as HOST:PORT.
const ProxyVariable = "PARALLEL_CC_PROXY"

// Conn is a call that carries one network connection. The end of its pipe is
// a half-close, and the end of its control stream says that nobody reads any more.
type Conn struct {
	net.Conn
	call       *Call
	closed     atomic.Bool
	peerClosed chan struct{}
	released   func()
}

// Conn turns the call into a connection. released is called once both sides
// have closed it, and so it holds no more memory.
func (c *Call) Conn(released func()) *Conn {
	conn := &Conn{Conn: c.Pipes[0], call: c, peerClosed: make(chan struct{}), released: released}
	go func() { // ends when the peer closes the call, or is gone
		defer close(conn.peerClosed)
		_, _ = io.Copy(io.Discard, c.control)
		_ = conn.CloseWrite()
	}()
	return conn
}

// CloseWrite ends the stream for the peer, which can still write.
func (c *Conn) CloseWrite() error { return c.Conn.Close() }

// Close never waits, not even for a stalled tunnel. What was written still arrives.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	go func() { // ends when the peer closes the call too, or is gone
		c.call.Close()
		_ = c.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.Conn)
		<-c.peerClosed
		c.released()
	}()
	return nil
}

// Join copies both ways, passing on a half-close, and then closes both.
func Join(a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	var directions sync.WaitGroup
	for _, ends := range [][2]net.Conn{{a, b}, {b, a}} {
		directions.Go(func() {
			if half, ok := ends[0].(interface{ CloseWrite() error }); pump(ends[0], ends[1]) && ok {
				_ = half.CloseWrite()
			} else {
				closeBoth()
			}
		})
	}
	directions.Wait()
}

// pump reports whether the other direction may go on. After a failed write it
// may, since the side that stopped reading can have sent a last answer. The
// buffer grows with the traffic, because most connections carry little.
func pump(dst io.Writer, src io.Reader) bool {
	const least, most = 4 << 10, 256 << 10
	for buffer := make([]byte, least); ; {
		n, err := src.Read(buffer)
		if n > 0 {
			if _, err := dst.Write(buffer[:n]); err != nil {
				return true
			}
		}
		if err != nil {
			return err == io.EOF
		}
		if n == len(buffer) && n < most {
			buffer = make([]byte, 2*n)
		}
	}
}
