//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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
	// accepting is read-locked until a connection that is taken has been counted.
	accepting sync.RWMutex
	accepted  atomic.Int64
}

func (h *heldSocket) accept() (net.Conn, error) {
	h.accepting.RLock()
	defer h.accepting.RUnlock()
	conn, err := h.listener.Accept()
	if err == nil {
		h.accepted.Add(1)
	}
	return conn, err
}

// arrivals pauses the accepting, so that no connection is between the queue and the count.
func (h *heldSocket) arrivals() (arrivals tunnel.Arrivals) {
	var listener *net.TCPListener
	select {
	case <-h.settled:
		listener, _ = h.listener.(*net.TCPListener)
	default:
	}
	if listener == nil {
		return arrivals
	}
	_ = listener.SetDeadline(time.Now())
	h.accepting.Lock()
	defer h.accepting.Unlock()
	_ = listener.SetDeadline(time.Time{})
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			arrivals.Queued = ready != 0 // after an interruption too, so that the host asks again
		})
	}
	arrivals.Accepted = int(h.accepted.Load())
	return arrivals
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
			var control tunnel.Control
			if control, err = call.NextControl(); control.RequestStats {
				err = call.SendEvent(tunnel.Event{AcceptStats: new(held.arrivals())})
			}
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
	if err != nil {
		return err
	}
	_ = call.SendEvent(tunnel.Event{Connected: true}) // Join notices a lost tunnel
	if host := call.Conn(func() {}); call.Request.Connect != 0 {
		tunnel.Join(host, conn)
	} else {
		tunnel.Join(conn, host)
	}
	return nil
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
		conn, err := held.accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			time.Sleep(50 * time.Millisecond) // out of memory or descriptors, for now
		}
	}
}

// dialLoopback tries both families, since a server on "localhost" may have taken either.
func dialLoopback(port uint16) (net.Conn, error) {
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	if err == nil {
		return conn, nil
	}
	if conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: int(port)}); err == nil {
		return conn, nil
	}
	return nil, err
}
