//go:build linux

package main

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

// sendBuffer bounds what the kernel holds for a slow reader, at the sandbox's
// expense. Left alone, it grows to megabytes.
const sendBuffer = 128 << 10

// heldSocket is one that a Listen call holds, or waits for.
type heldSocket struct {
	// listener is set, if at all, before settled is closed.
	listener net.Listener
	settled  chan struct{}
}

// listen holds a socket for the host. The guest only carries what arrives on
// it: all policy is the host's.
func (l *link) listen(call *tunnel.Call) error {
	socket, held := *call.Request.Listen, &heldSocket{settled: make(chan struct{})}
	listener, err := net.Listen(socket.Network, socket.Address)
	if err == nil {
		socket.Address = listener.Addr().String()
	} else if !socket.Queue || !errors.Is(err, syscall.EADDRINUSE) {
		return err
	}
	l.listeners.Store(socket, held)
	defer l.listeners.Delete(socket)
	closed := make(chan struct{})
	go func() { // ends when the call closes
		defer close(closed)
		for err := call.SendEvent(tunnel.Event{Listening: &socket}); err == nil; {
			_, err = call.NextControl()
		}
	}()
	for listener == nil {
		select {
		case <-closed:
			close(held.settled)
			return nil
		case <-time.After(20 * time.Millisecond):
			listener, _ = net.Listen(socket.Network, socket.Address)
		}
	}
	held.listener = listener
	close(held.settled)
	<-closed
	return listener.Close()
}

// carry takes or makes a connection, and carries it to its end.
func (l *link) carry(call *tunnel.Call) (err error) {
	var conn net.Conn
	if port := call.Request.Connect; port != 0 {
		conn, err = dialLoopback(port)
	} else {
		conn, err = l.accept(*call.Request.Accept)
	}
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBuffer)
	}
	if err == nil {
		_ = call.SendEvent(tunnel.Event{Connected: true}) // Join notices a lost tunnel
		tunnel.Join(conn, call.Conn(func() {}))
	}
	return err
}

// accept leaves the connections that the host has not asked for yet in the kernel's queue.
func (l *link) accept(socket tunnel.Socket) (net.Conn, error) {
	stored, _ := l.listeners.Load(socket)
	held, ok := stored.(*heldSocket)
	if ok {
		<-held.settled
	}
	if !ok || held.listener == nil {
		return nil, net.ErrClosed
	}
	for {
		if conn, err := held.listener.Accept(); err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		time.Sleep(50 * time.Millisecond) // out of memory or descriptors, for now
	}
}

// dialLoopback tries both families, since a server on "localhost" may have taken either.
func dialLoopback(port uint16) (net.Conn, error) {
	conn, err := net.Dial("tcp", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port).String())
	if err != nil {
		if conn, err := net.Dial("tcp", netip.AddrPortFrom(netip.IPv6Loopback(), port).String()); err == nil {
			return conn, nil
		}
	}
	return conn, err
}
