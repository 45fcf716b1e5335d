package pool

import (
	"io"
	"net"
	"time"

	"parallel-cc/internal/tunnel"
)

// runTimeout bounds each wait for a message from a run, which may have been stopped.
const runTimeout = time.Minute

// Run is a pool worker's connection to a run.
type Run struct {
	*net.UnixConn
	Hello
}

// Decline tells the run that there is no sandbox for it, and returns when the run has ended.
func (r Run) Decline() {
	if tunnel.WriteFrame(r.UnixConn, Offer{None: true}, tunnel.MaxFrame) == nil {
		r.AwaitEnd()
	}
}

// AwaitEnd returns when the run has ended, or the connection has been closed.
func (r Run) AwaitEnd() { _, _ = io.Copy(io.Discard, r.UnixConn) }

// Negotiate sends the offer, and returns the fingerprint of the sandbox that the run needs. The worker must then call
// Answer twice: about the mounts, and if it has not objected, about the image. A socket is passed in between.
func (r Run) Negotiate(offer Offer) (fingerprint string, err error) {
	if err := tunnel.WriteFrame(r.UnixConn, offer, tunnel.MaxFrame); err != nil {
		return "", err
	}
	return readFromRun[string](r.UnixConn)
}

// Answer gives the reason why the run cannot use the sandbox, or "" if there is none.
func (r Run) Answer(objection string) error {
	return tunnel.WriteFrame(r.UnixConn, objection, tunnel.MaxFrame)
}

func readFromRun[T Hello | string](conn net.Conn) (T, error) {
	_ = conn.SetReadDeadline(time.Now().Add(runTimeout))
	message, err := tunnel.ReadFrame[T](conn, tunnel.MaxFrame)
	if err != nil {
		return message, err
	}
	return message, conn.SetReadDeadline(time.Time{})
}
