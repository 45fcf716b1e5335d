package tunnel

import (
	"io"
	"net"
	"sync/atomic"

	"github.com/hashicorp/yamux"
)

// Call is one request in progress. The side that opened it sends Control
// messages, and the other answers with Events.
type Call struct {
	Request Request
	// Closing a pipe ends only its writing half.
	Pipes   []net.Conn
	control *yamux.Stream
	// conns counts the tunnel's calls that are open as a Conn.
	conns *atomic.Int64
}

func (t *Tunnel) newCall(request Request, control *yamux.Stream, next func() (*yamux.Stream, error)) (*Call, error) {
	call := &Call{Request: request, control: control, conns: &t.conns}
	for range request.pipes() {
		pipe, err := next()
		if err != nil {
			return nil, err
		}
		call.Pipes = append(call.Pipes, pipe)
	}
	return call, nil
}

// SendControl may be called concurrently.
func (c *Call) SendControl(m Control) error { return WriteFrame(c.control, m, MaxFrame) }

// SendEvent may be called concurrently.
func (c *Call) SendEvent(m Event) error { return WriteFrame(c.control, m, MaxFrame) }

// NextControl fails once the caller has closed the call or is gone.
func (c *Call) NextControl() (Control, error) { return ReadFrame[Control](c.control, MaxFrame) }

// NextEvent fails once the guest has closed the call or is gone.
func (c *Call) NextEvent() (Event, error) { return ReadFrame[Event](c.control, MaxFrame) }

// Close ends our side of the call, and interrupts our blocked writes. The
// guest abandons a call that is closed early.
func (c *Call) Close() {
	_ = c.control.Close()
	for _, pipe := range c.Pipes {
		_ = pipe.Close()
	}
}

// Copy is io.Copy with a buffer large enough to keep the tunnel busy.
func Copy(dst io.Writer, src io.Reader) (int64, error) {
	// Hides ReadFrom and WriteTo, which would bring their own small buffers.
	return io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, 256<<10))
}
