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

// The control stream of a Conn carries big-endian numbers of four bytes. These two say how
// the sender's data ends. Any other number acknowledges that so many bytes were read.
const (
	noticeEnd uint32 = iota
	noticeReset
)

// The connections of a tunnel share one window, because the data that a slow reader leaves
// unread counts against the sandbox's memory limit. Each connection gets at least minWindow.
const (
	sharedWindow = 8 << 20
	minWindow    = 64 << 10
)

var errReset = errors.New("the connection was reset")

// Conn is a call that carries one network connection. The end of its pipe is a
// half-close. The end of its control stream means that the peer has stopped reading.
type Conn struct {
	net.Conn
	call      *Call
	onRelease func()

	writeMu sync.Mutex
	// inFlight counts the bytes that we wrote and the peer has not acknowledged.
	inFlight atomic.Int64
	// writerWakeup tells a blocked Write to look at the window again.
	writerWakeup chan struct{}
	// unacknowledged counts the bytes that we read and have not acknowledged.
	unacknowledged atomic.Int64

	closed      atomic.Bool
	writeClosed atomic.Bool
	sendEndOnce sync.Once

	// peerEnded is closed once it is known how the peer's data ends. Only then may peerEndedCleanly be read.
	peerEnded        chan struct{}
	peerEndedCleanly bool
	peerEndOnce      sync.Once
	// peerClosed is closed once the peer has closed the call or is gone.
	peerClosed chan struct{}
}

// Conn turns the call into a connection. It calls onRelease once both sides
// have closed the connection, which then holds no more memory.
func (c *Call) Conn(onRelease func()) *Conn {
	conn := &Conn{
		Conn:         c.Pipes[0],
		call:         c,
		onRelease:    onRelease,
		writerWakeup: make(chan struct{}, 1),
		peerEnded:    make(chan struct{}),
		peerClosed:   make(chan struct{}),
	}
	c.tunnel.openConns.Add(1)
	go conn.readNotices()
	return conn
}

// readNotices handles the control stream until the peer closes the call or is gone.
func (c *Conn) readNotices() {
	defer close(c.peerClosed)
	encoded := make([]byte, 4)
	for {
		if _, err := io.ReadFull(c.call.control, encoded); err != nil {
			break
		}
		switch notice := binary.BigEndian.Uint32(encoded); notice {
		case noticeEnd, noticeReset:
			c.recordPeerEnd(notice == noticeEnd)
		default:
			c.inFlight.Add(-int64(notice))
			c.wakeWriter()
		}
	}
	c.recordPeerEnd(false)
	_ = c.CloseWrite()
}

// recordPeerEnd records how the peer's data ends. Only the first call has an effect.
func (c *Conn) recordPeerEnd(clean bool) {
	c.peerEndOnce.Do(func() {
		c.peerEndedCleanly = clean
		close(c.peerEnded)
	})
}

// sendNotice ignores a failure, because reads and writes on the pipe report the same one.
func (c *Conn) sendNotice(notice uint32) {
	_, _ = c.call.control.Write(binary.BigEndian.AppendUint32(nil, notice))
}

func (c *Conn) wakeWriter() {
	select {
	case c.writerWakeup <- struct{}{}:
	default:
	}
}

// Read returns io.EOF only if the peer ended its data cleanly. A reset or a lost tunnel gives another error.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	unacknowledged := c.unacknowledged.Add(int64(n))
	if unacknowledged >= minWindow/2 {
		c.sendNotice(uint32(c.unacknowledged.Swap(0)))
	}
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	<-c.peerEnded
	if !c.peerEndedCleanly {
		return n, errReset
	}
	return n, err
}

// Write blocks while the connection's share of the window is full of unread
// data. Closing the connection ends that wait, but a deadline does not.
func (c *Conn) Write(p []byte) (int, error) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	written := 0
	for written < len(p) {
		if c.writeClosed.Load() {
			return written, net.ErrClosed
		}
		free := c.freeWindow()
		if free <= 0 {
			<-c.writerWakeup
			continue
		}
		size := int(min(free, int64(len(p)-written)))
		n, err := c.Conn.Write(p[written : written+size])
		c.inFlight.Add(int64(n))
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// freeWindow returns how many more bytes may be written before the peer acknowledges some.
func (c *Conn) freeWindow() int64 {
	share := sharedWindow / max(1, c.call.tunnel.openConns.Load())
	return max(minWindow, share) - c.inFlight.Load()
}

// CloseWrite ends our data. The peer can still write.
func (c *Conn) CloseWrite() error { return c.closeWrite(noticeEnd) }

func (c *Conn) closeWrite(notice uint32) error {
	c.writeClosed.Store(true)
	c.wakeWriter()
	c.sendEndOnce.Do(func() { c.sendNotice(notice) })
	return c.Conn.Close()
}

// Close never blocks, not even on a stalled tunnel. The data that was written still arrives.
func (c *Conn) Close() error {
	c.close(noticeEnd)
	return nil
}

// Reset is like Close, but the peer reads an error instead of io.EOF.
func (c *Conn) Reset() { c.close(noticeReset) }

func (c *Conn) close(notice uint32) {
	if c.closed.CompareAndSwap(false, true) {
		go c.release(notice)
	}
}

// release closes the call, and discards incoming data until the peer closes the call too or is gone.
func (c *Conn) release(notice uint32) {
	_ = c.closeWrite(notice)
	c.call.Close()
	_ = c.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, c.Conn)
	<-c.peerClosed
	c.call.tunnel.openConns.Add(-1)
	c.onRelease()
}
