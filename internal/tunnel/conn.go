package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// ProxyVariable holds the address of the sandbox's proxy, as HOST:PORT.
const ProxyVariable = "PARALLEL_CC_PROXY"

// A Conn's control stream carries notes of four bytes. Any but these counts
// bytes that were read.
const (
	noteEnd uint32 = iota
	noteReset
)

// A tunnel's connections share one window, since what a slow reader leaves
// unread counts against the sandbox's memory. Each has at least leastShare.
const (
	sharedWindow = 8 << 20
	leastShare   = 64 << 10
)

var errReset = errors.New("the connection was reset")

// Conn is a call that carries one network connection. The end of its pipe is
// a half-close, and the end of its control stream says that nobody reads any more.
type Conn struct {
	net.Conn
	call     *Call
	released func()

	// inFlight is what we wrote, and the peer has not reported as read.
	inFlight atomic.Int64
	room     chan struct{}
	writing  sync.Mutex
	// unreported is what we read, and the peer has not been told of.
	unreported atomic.Int64

	closed, writeClosed atomic.Bool
	ending              sync.Once
	// whole is set, if at all, before peerEnded is closed.
	whole                 bool
	peerEnded, peerClosed chan struct{}
}

// Conn turns the call into a connection. released is called once both sides
// have closed it, and so it holds no more memory.
func (c *Call) Conn(released func()) *Conn {
	conn := &Conn{
		Conn: c.Pipes[0], call: c, released: released,
		room: make(chan struct{}, 1), peerEnded: make(chan struct{}), peerClosed: make(chan struct{}),
	}
	c.conns.Add(1)
	go conn.follow()
	return conn
}

// follow ends when the peer closes the call, or is gone.
func (c *Conn) follow() {
	defer close(c.peerClosed)
	var ended sync.Once
	end := func(whole bool) {
		ended.Do(func() {
			c.whole = whole
			close(c.peerEnded)
		})
	}
	for word := make([]byte, 4); ; {
		if _, err := io.ReadFull(c.call.control, word); err != nil {
			break
		}
		if note := binary.BigEndian.Uint32(word); note == noteEnd || note == noteReset {
			end(note == noteEnd)
		} else {
			c.inFlight.Add(-int64(note))
			c.wake()
		}
	}
	end(false)
	_ = c.CloseWrite()
}

// tell ignores a failure, which the pipe has too.
func (c *Conn) tell(note uint32) {
	_, _ = c.call.control.Write(binary.BigEndian.AppendUint32(nil, note))
}

func (c *Conn) wake() {
	select {
	case c.room <- struct{}{}:
	default:
	}
}

// Read gives io.EOF only for a stream that the peer ended in order.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.unreported.Add(int64(n)) >= leastShare/2 {
		c.tell(uint32(c.unreported.Swap(0)))
	}
	if errors.Is(err, io.EOF) {
		if <-c.peerEnded; !c.whole {
			err = errReset
		}
	}
	return n, err
}

// Write waits while the connection's share of the window is unread. A deadline
// does not end that wait, and closing does.
func (c *Conn) Write(p []byte) (written int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	for written < len(p) && err == nil {
		if c.writeClosed.Load() {
			return written, net.ErrClosed
		}
		room := max(leastShare, sharedWindow/max(1, c.call.conns.Load())) - c.inFlight.Load()
		if room <= 0 {
			<-c.room
			continue
		}
		var n int
		n, err = c.Conn.Write(p[written:][:min(room, int64(len(p)-written))])
		c.inFlight.Add(int64(n))
		written += n
	}
	return written, err
}

// CloseWrite ends the stream for the peer, which can still write.
func (c *Conn) CloseWrite() error { return c.end(noteEnd) }

func (c *Conn) end(note uint32) error {
	c.writeClosed.Store(true)
	c.wake()
	c.ending.Do(func() { c.tell(note) })
	return c.Conn.Close()
}

// Close never waits, not even for a stalled tunnel. What was written still arrives.
func (c *Conn) Close() error {
	c.close(noteEnd)
	return nil
}

// Reset is Close, but the peer reads an error in place of the stream's end.
func (c *Conn) Reset() { c.close(noteReset) }

func (c *Conn) close(note uint32) {
	if c.closed.Swap(true) {
		return
	}
	go func() { // ends when the peer closes the call too, or is gone
		_ = c.end(note)
		c.call.Close()
		_ = c.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.Conn)
		<-c.peerClosed
		c.call.conns.Add(-1)
		c.released()
	}()
}
