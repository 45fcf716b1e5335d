package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"
)

// These come from the yamux specification. A header holds a version, a type, flags, a stream id and a length.
const (
	muxHeaderSize   = 12
	muxTypeOffset   = 1
	muxLengthOffset = 8

	muxTypeData = 0
	muxTypePing = 2
)

// maxCoalescedBody is the size of the largest body that is sent in one write with its header.
const maxCoalescedBody = 1024

var errPing = errors.New("the peer sent a ping, which the protocol does not use")

// muxConn is the connection that yamux reads and writes. It tracks the boundaries
// of yamux's frames, to coalesce small writes and to refuse pings.
type muxConn struct {
	io.ReadWriteCloser
	closed atomic.Bool

	// header holds the first headerLen bytes of the header that is being read.
	header    [muxHeaderSize]byte
	headerLen int
	// unreadBody is how many bytes of the current data frame have yet to be read.
	unreadBody int64

	// expectBody is set when the next Write is the body of a data frame.
	expectBody bool
	// heldHeader is a header that will be written together with its body.
	heldHeader []byte
}

// Close closes the connection. A later call returns at once, even if the first has not.
func (c *muxConn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	return c.ReadWriteCloser.Close()
}

// bodySize returns the number of bytes that follow a header. Only data frames have a body.
func bodySize(header []byte) int64 {
	if header[muxTypeOffset] != muxTypeData {
		return 0
	}
	return int64(binary.BigEndian.Uint32(header[muxLengthOffset:]))
}

// Write sends a small body together with its header, which yamux writes separately. That saves a trip
// through the engine for each key press. Podman would also mistake a byte that arrives alone for a detach key.
func (c *muxConn) Write(p []byte) (int, error) {
	if c.expectBody {
		return c.writeBody(p)
	}
	return c.writeHeader(p)
}

func (c *muxConn) writeHeader(header []byte) (int, error) {
	size := bodySize(header)
	c.expectBody = size > 0
	if size == 0 || size > maxCoalescedBody {
		return c.ReadWriteCloser.Write(header)
	}
	c.heldHeader = append(make([]byte, 0, muxHeaderSize+size), header...)
	return len(header), nil
}

func (c *muxConn) writeBody(body []byte) (int, error) {
	c.expectBody = false
	header := c.heldHeader
	if header == nil {
		return c.ReadWriteCloser.Write(body)
	}
	c.heldHeader = nil
	_, err := c.ReadWriteCloser.Write(append(header, body...))
	return len(body), err
}

// Read fails when a ping arrives. yamux starts a goroutine to answer each ping, so
// a hostile guest that sends pings and never reads could fill the host's memory.
func (c *muxConn) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if c.scanForPing(p[:n]) {
		return 0, errPing
	}
	return n, err
}

// scanForPing advances through the frames in the next incoming bytes, and reports whether one is a ping.
func (c *muxConn) scanForPing(data []byte) bool {
	for len(data) > 0 {
		if c.unreadBody > 0 {
			skipped := min(c.unreadBody, int64(len(data)))
			c.unreadBody -= skipped
			data = data[skipped:]
			continue
		}
		copied := copy(c.header[c.headerLen:], data)
		c.headerLen += copied
		data = data[copied:]
		if c.headerLen < muxHeaderSize {
			return false
		}
		c.headerLen = 0
		if c.header[muxTypeOffset] == muxTypePing {
			return true
		}
		c.unreadBody = bodySize(c.header[:])
	}
	return false
}
