package client

import (
	"cmp"
	"net"

	"parallel-cc/internal/tunnel"
)

// Dial connects to a port on the sandbox's loopback. The connection has a
// CloseWrite method, and ends with the tunnel at the latest.
func (c *Client) Dial(port uint16) (net.Conn, error) { return c.dial(tunnel.Request{Connect: port}) }

func (c *Client) dial(request tunnel.Request) (net.Conn, error) {
	call, err := c.tunnel.Open(request)
	if err != nil {
		return nil, c.lostError(err)
	}
	event, err := call.NextEvent()
	if event.Connected {
		return call.Conn(func() {}), nil
	}
	call.Close()
	if event.Failure != nil {
		return nil, event.Failure
	}
	return nil, c.lostError(cmp.Or(err, errInvalidEvent))
}
