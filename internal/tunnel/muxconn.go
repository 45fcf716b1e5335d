package tunnel

import (
	"encoding/binary"
	"errors"
	"io"
)

// From the yamux specification: version, type, flags, stream id, length.
const (
	muxHeaderSize = 12
	muxTypeData   = 0
	muxTypePing   = 2
)

const smallBody = 1024

var errPing = errors.New("the peer sent a ping, which the protocol does not use")

// muxConn sits under yamux, and follows its frames in both directions.
type muxConn struct {
	io.ReadWriteCloser
	header [muxHeaderSize]byte
	filled int   // bytes of header seen so far
	body   int64 // bytes of a data frame still to come

	held    []byte // a header that waits for its small body
	bodyDue bool
}

// Write joins a small body to its header. That saves a trip through the engine
// for each key press, and Podman takes a byte that arrives alone for a detach key.
func (g *muxConn) Write(p []byte) (int, error) {
	if g.bodyDue {
		g.bodyDue = false
		if held := g.held; held != nil {
			g.held = nil
			_, err := g.ReadWriteCloser.Write(append(held, p...))
			return len(p), err
		}
	} else if length := binary.BigEndian.Uint32(p[8:]); p[1] == muxTypeData && length > 0 {
		g.bodyDue = true
		if length <= smallBody {
			g.held = append(make([]byte, 0, muxHeaderSize+length), p...)
			return len(p), nil
		}
	}
	return g.ReadWriteCloser.Write(p)
}

// Read fails on a ping. yamux starts a goroutine to answer each, so a hostile
// guest that pings and never reads could fill the host's memory.
func (g *muxConn) Read(p []byte) (int, error) {
	n, err := g.ReadWriteCloser.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		if g.body > 0 {
			skip := min(g.body, int64(len(rest)))
			g.body -= skip
			rest = rest[skip:]
			continue
		}
		copied := copy(g.header[g.filled:], rest)
		g.filled += copied
		rest = rest[copied:]
		if g.filled < muxHeaderSize {
			break
		}
		g.filled = 0
		switch g.header[1] {
		case muxTypePing:
			return 0, errPing
		case muxTypeData:
			g.body = int64(binary.BigEndian.Uint32(g.header[8:]))
		}
	}
	return n, err
}
