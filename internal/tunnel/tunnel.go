// Package tunnel is the wire protocol between the host and the guest.
//
// One byte stream carries a greeting in each direction, and then any number of
// concurrent calls. A call consists of a control stream of JSON frames, and one
// or two pipes of raw bytes. Each stream has its own flow control.
//
// A kept sandbox holds the guest that created it, so a new host must work with
// an old guest. The greeting and the JSON keys therefore never change. An old
// guest refuses a request that it does not know, but silently ignores an unknown field.
package tunnel

import (
	"bytes"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/yamux"
)

// streamWindow is the most that either side buffers for one pipe.
const streamWindow = 2 << 20

// Tunnel is one end of a connection between the host and the guest.
type Tunnel struct {
	mux  *yamux.Session
	conn *muxConn
	// openMu keeps the streams of a call consecutive, which is how the peer groups them.
	openMu sync.Mutex
	// openConns counts the calls that are open as a Conn.
	openConns atomic.Int64
	// offers holds the output sockets that wait to be sent. It is nil unless this is a host that can send them.
	offers chan<- *os.File
	// sockets stays empty on the host.
	sockets *socketTable
	readers readerSet
}

// Host opens the host's end of a tunnel over conn. It takes ownership of conn,
// even when it fails. Closing conn must interrupt its reads and writes.
func Host(conn io.ReadWriteCloser) (*Tunnel, error) {
	t := &Tunnel{sockets: newSocketTable()}
	conn, t.offers = withSocketSending(conn)
	return t.open(conn, yamux.Client)
}

// Guest opens the guest's end of a tunnel, and treats conn as Host does.
func Guest(conn io.ReadWriteCloser) (*Tunnel, error) {
	t := &Tunnel{sockets: newSocketTable()}
	return t.open(withSocketReceiving(conn, t.sockets), yamux.Server)
}

// muxConstructor is yamux.Client or yamux.Server.
type muxConstructor func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error)

func (t *Tunnel) open(conn io.ReadWriteCloser, newMux muxConstructor) (*Tunnel, error) {
	if err := exchangeGreetings(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	wrapped := &muxConn{ReadWriteCloser: conn, onReadError: t.readers.interrupt}
	mux, err := newMux(wrapped, muxConfig())
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	t.mux = mux
	t.conn = wrapped
	return t, nil
}

// muxConfig turns every timeout off. A peer that is stopped, as by Ctrl-Z, may
// continue later, so only the end of the connection ends the tunnel.
func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = math.MaxInt64
	config.StreamOpenTimeout = 0
	config.StreamCloseTimeout = 0
	config.MaxStreamWindowSize = streamWindow
	config.AcceptBacklog = 64
	config.LogOutput = io.Discard
	return config
}

// Open starts a call.
func (t *Tunnel) Open(request Request) (*Call, error) {
	// The request is encoded before a stream is opened. Otherwise a request that
	// is too large would leave the peer waiting for it.
	var frame bytes.Buffer
	if err := WriteFrame(&frame, request, MaxRequestFrame); err != nil {
		return nil, err
	}
	t.openMu.Lock()
	defer t.openMu.Unlock()
	control, err := t.nextStream(t.mux.OpenStream)
	if err != nil {
		return nil, err
	}
	if _, err := frame.WriteTo(control); err != nil {
		return nil, err
	}
	return t.newCall(request, control, t.mux.OpenStream)
}

// Accept waits for the peer's next call. It must not be called concurrently.
// After an error, the tunnel cannot be used any more.
func (t *Tunnel) Accept() (*Call, error) {
	control, err := t.nextStream(t.mux.AcceptStream)
	if err != nil {
		return nil, err
	}
	request, err := ReadFrame[Request](control, MaxRequestFrame)
	if err != nil {
		return nil, err
	}
	return t.newCall(request, control, t.mux.AcceptStream)
}

// Ended returns a channel that is closed once the tunnel has ended.
func (t *Tunnel) Ended() <-chan struct{} { return t.mux.CloseChan() }

// Close ends the tunnel and every call on it.
//
// It closes the connection, and lets yamux notice that, so that the readers of streams are interrupted first.
func (t *Tunnel) Close() error {
	t.conn.closeAndWait()
	<-t.Ended()
	return t.mux.Close()
}
