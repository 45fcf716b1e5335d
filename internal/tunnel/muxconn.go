package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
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
	closeOnce sync.Once
	// onReadError is called before yamux learns that the connection has ended.
	onReadError func()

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

// Close starts to close the connection, and does not wait. While yamux waits for this call, every blocked
// reader of a stream spins, and a few hundred of them starve the rest of the program for many seconds.
func (c *muxConn) Close() error {
	go c.closeAndWait()
	return nil
}

// closeAndWait returns once the connection is closed. Like yamux, it ignores a failure: the peer may be gone already.
func (c *muxConn) closeAndWait() {
	c.closeOnce.Do(func() { _ = c.ReadWriteCloser.Close() })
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
//
// A failure closes the connection, and is left for Read to report. If yamux
// learned of it here, the readers of its streams would spin until Read had returned.
func (c *muxConn) Write(p []byte) (int, error) {
	write := c.writeHeader
	if c.expectBody {
		write = c.writeBody
	}
	if err := write(p); err != nil {
		c.closeAndWait()
	}
	return len(p), nil
}

func (c *muxConn) writeHeader(header []byte) error {
	size := bodySize(header)
	c.expectBody = size > 0
	if size == 0 || size > maxCoalescedBody {
		_, err := c.ReadWriteCloser.Write(header)
		return err
	}
	c.heldHeader = slices.Clone(header)
	return nil
}

func (c *muxConn) writeBody(body []byte) error {
	c.expectBody = false
	data := body
	if c.heldHeader != nil {
		data = slices.Concat(c.heldHeader, body)
		c.heldHeader = nil
	}
	_, err := c.ReadWriteCloser.Write(data)
	return err
}

// Read fails when a ping arrives. yamux starts a goroutine to answer each ping, so
// a hostile guest that sends pings and never reads could fill the host's memory.
func (c *muxConn) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if c.scanForPing(p[:n]) {
		n, err = 0, errPing
	}
	if err != nil {
		c.onReadError()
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
