package tunnel

import (
	"net"
	"sync/atomic"

	"github.com/hashicorp/yamux"
)

// Call is one request in progress. The side that opened it sends Control
// messages, and the other side answers with Events.
type Call struct {
	Request Request
	// Pipes carry raw bytes in both directions. Closing a pipe ends only its writing half.
	Pipes   []net.Conn
	control *yamux.Stream
	// openConns is the tunnel's count of the calls that are open as a Conn.
	openConns *atomic.Int64
}

// streamSource opens or accepts the next stream of a tunnel.
type streamSource func() (*yamux.Stream, error)

// newCall completes a call whose control stream is open, by getting its pipes from nextStream.
func (t *Tunnel) newCall(request Request, control *yamux.Stream, nextStream streamSource) (*Call, error) {
	call := &Call{Request: request, control: control, openConns: &t.openConns}
	for range request.pipeCount() {
		pipe, err := nextStream()
		if err != nil {
			return nil, err
		}
		call.Pipes = append(call.Pipes, pipe)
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
	_ = c.control.Close()
	for _, pipe := range c.Pipes {
		_ = pipe.Close()
	}
}
