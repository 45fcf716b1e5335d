// Package tunnel is the wire protocol between the host and the guest.
//
// One byte stream carries a greeting each way, then any number of concurrent
// calls. A call is a control stream of JSON frames, and one or two pipes of
// raw bytes, each with flow control of its own.
package tunnel

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/yamux"
)

// Version changes whenever an older peer could misread a newer one.
const Version = 2

const magic = "parallel-cc"

// GreetingSize is that of all that either end says before it has heard the other.
const GreetingSize = len(magic) + 1

// window bounds what either side buffers for one pipe.
const window = 2 << 20

// Tunnel is one end of a connection between host and guest.
type Tunnel struct {
	mux *yamux.Session
	// A call's streams are opened back to back, which is how the peer groups them.
	opening sync.Mutex
	conns   atomic.Int64
}

// Host greets the guest at the other end of conn. It owns conn from then on,
// also when it fails. Closing conn must interrupt its reads and writes.
func Host(conn io.ReadWriteCloser) (*Tunnel, error) { return open(conn, yamux.Client) }

// Guest is the counterpart of Host.
func Guest(conn io.ReadWriteCloser) (*Tunnel, error) { return open(conn, yamux.Server) }

func open(conn io.ReadWriteCloser, start func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)) (*Tunnel, error) {
	if err := greet(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	config := yamux.DefaultConfig()
	// A stopped peer is not a dead one: only the end of conn ends the tunnel.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = math.MaxInt64
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	config.MaxStreamWindowSize = window
	config.AcceptBacklog = 64
	config.LogOutput = io.Discard
	mux, err := start(&muxConn{ReadWriteCloser: conn}, config)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &Tunnel{mux: mux}, nil
}

func greet(conn io.ReadWriter) error {
	ours := append([]byte(magic), Version)
	// Both sides write first, which an unbuffered conn could not take in turn.
	written := make(chan error, 1)
	go func() {
		_, err := conn.Write(ours)
		written <- err
	}()
	theirs := make([]byte, len(ours))
	if _, err := io.ReadFull(conn, theirs); err != nil {
		return fmt.Errorf("no greeting: %w", err)
	}
	version, ok := bytes.CutPrefix(theirs, []byte(magic))
	if !ok {
		return fmt.Errorf("got %q in place of a greeting", theirs)
	}
	if version[0] != Version {
		return fmt.Errorf("the peer speaks protocol version %d, and we speak %d", version[0], Version)
	}
	return <-written
}

// Open starts a call.
func (t *Tunnel) Open(request Request) (*Call, error) {
	// Encoded first: a refusal half way would leave the peer waiting for it.
	var frame bytes.Buffer
	if err := WriteFrame(&frame, request, MaxRequestFrame); err != nil {
		return nil, err
	}
	t.opening.Lock()
	defer t.opening.Unlock()
	control, err := t.mux.OpenStream()
	if err != nil {
		return nil, err
	}
	if _, err := frame.WriteTo(control); err != nil {
		return nil, err
	}
	return t.newCall(request, control, t.mux.OpenStream)
}

// Accept waits for the peer's next call. After an error the tunnel is useless.
// It must not be called concurrently.
func (t *Tunnel) Accept() (*Call, error) {
	control, err := t.mux.AcceptStream()
	if err != nil {
		return nil, err
	}
	request, err := ReadFrame[Request](control, MaxRequestFrame)
	if err != nil {
		return nil, err
	}
	return t.newCall(request, control, t.mux.AcceptStream)
}

// Ended is closed once the tunnel has ended.
func (t *Tunnel) Ended() <-chan struct{} { return t.mux.CloseChan() }

// Close ends the tunnel and every call on it.
func (t *Tunnel) Close() error { return t.mux.Close() }
