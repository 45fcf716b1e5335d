//go:build linux

package main

import (
	"errors"
	"net"
	"time"

	"parallel-cc/internal/tunnel"
)

// listen holds a socket for the host. The guest only carries what arrives on
// it: all policy is the host's.
func (s *server) listen(call *tunnel.Call) error {
	listener, err := net.Listen(call.Request.Listen.Network, call.Request.Listen.Address)
	if err != nil {
		return err
	}
	defer listener.Close()
	socket := tunnel.Socket{Network: call.Request.Listen.Network, Address: listener.Addr().String()}
	s.listeners.Store(socket, listener)
	defer s.listeners.Delete(socket)
	for err = call.SendEvent(tunnel.Event{Listening: &socket}); err == nil; {
		_, err = call.NextControl()
	}
	return nil
}

// accept carries the next connection, to its end. Those that the host has not
// asked for yet wait in the kernel's queue.
func (s *server) accept(call *tunnel.Call) error {
	stored, _ := s.listeners.Load(*call.Request.Accept)
	listener, ok := stored.(net.Listener)
	if !ok {
		return net.ErrClosed
	}
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of memory or descriptors, for now
		default:
			_ = call.SendEvent(tunnel.Event{Connected: true}) // Join notices a lost tunnel
			tunnel.Join(conn, call.Conn(func() {}))
			return nil
		}
	}
}
