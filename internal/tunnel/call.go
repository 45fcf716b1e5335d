package tunnel

import (
	"net"
	"sync"
)

// Call is one request in progress. The side that opened it sends Control
// messages, and the other side answers with Events.
type Call struct {
	Request Request
	// Pipes carry raw bytes in both directions. Closing a pipe ends only its writing half.
	Pipes []net.Conn
	// streams holds the same streams as Pipes.
	streams []*stream
	control *stream
	tunnel  *Tunnel

	// closed is closed by Close.
	closed    chan struct{}
	closeOnce sync.Once
}

// newCall completes a call whose control stream is open, by getting its pipes from source.
func (t *Tunnel) newCall(request Request, control *stream, source streamSource) (*Call, error) {
	call := &Call{Request: request, control: control, tunnel: t, closed: make(chan struct{})}
	for range request.pipeCount() {
		pipe, err := t.nextStream(source)
		if err != nil {
			return nil, err
		}
		call.Pipes = append(call.Pipes, pipe)
		call.streams = append(call.streams, pipe)
	}
	return call, nil
}

// SendControl sends a message to the guest. It may be called concurrently.
func (c *Call) SendControl(message Control) error { return WriteFrame(c.control, message, MaxFrame) }

// SendEvent sends an event to the host. It may be called concurrently.
func (c *Call) SendEvent(event Event) error { return WriteFrame(c.control, event, MaxFrame) }

// NextControl waits for the host's next message. It fails once the host has closed the call or is gone.
func (c *Call) NextControl() (Control, error) { return ReadFrame[Control](c.control, MaxFrame) }

// NextEvent waits for the guest's next event. It fails once the guest has closed the call or is gone.
func (c *Call) NextEvent() (Event, error) { return ReadFrame[Event](c.control, MaxFrame) }

// Close ends our side of the call, and interrupts our blocked writes. If the
// host closes a call before its last event, the guest abandons the request.
func (c *Call) Close() {
	c.closeOnce.Do(func() { close(c.closed) })
	_ = c.control.Close()
	for _, pipe := range c.streams {
		// The pipe is closed first, so that no data can return to it from its socket.
		_ = pipe.Close()
		c.tunnel.sockets.remove(pipe.StreamID())
	}
}
