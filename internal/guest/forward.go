//go:build linux

package main

import (
	"net"
	"time"

	"parallel-cc/internal/tunnel"
)

// sendBufferSize limits the data that the kernel holds for a slow reader. That data
// counts against the sandbox's memory, and by default it grows to megabytes.
const sendBufferSize = 128 << 10

// dialTimeout limits a Dial call, whose server is on the same machine.
const dialTimeout = 5 * time.Second

// forwardConnection answers an Accept, Connect or Dial call. It gets a connection
// inside the sandbox, and copies between it and the call until both have ended.
func (h *handler) forwardConnection(call *tunnel.Call) error {
	conn, err := h.localConnection(call.Request)
	if err != nil {
		return err
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBufferSize)
	}
	_ = call.SendEvent(tunnel.Event{Connected: true}) // Join notices a lost tunnel.
	host := call.Conn(func() {})
	// Join takes the side that made the connection first.
	if call.Request.Accept == nil {
		tunnel.Join(host, conn)
	} else {
		tunnel.Join(conn, host)
	}
	return nil
}

// localConnection dials or accepts the connection that a request asks for. Connections
// that the host has not asked for yet stay in the kernel's queue.
func (h *handler) localConnection(request tunnel.Request) (net.Conn, error) {
	if request.Connect != 0 {
		return dialLoopback(request.Connect)
	}
	if request.Dial != "" {
		return net.DialTimeout("tcp", request.Dial, dialTimeout)
	}
	socket := h.sockets.get(*request.Accept)
	if socket == nil {
		return nil, net.ErrClosed
	}
	return socket.accept()
}

// dialLoopback tries IPv4 and then IPv6, because a server on "localhost" may have bound either.
func dialLoopback(port uint16) (net.Conn, error) {
	conn, ipv4Err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if ipv4Err == nil {
		return conn, nil
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: int(port)})
	if err != nil {
		return nil, ipv4Err
	}
	return conn, nil
}
