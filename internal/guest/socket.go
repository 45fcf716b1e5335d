//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// socketTable holds the sockets of one tunnel's Listen calls. The zero value is ready to use.
type socketTable struct {
	mu      sync.Mutex
	sockets map[tunnel.Socket]*listeningSocket
}

func (t *socketTable) add(address tunnel.Socket, socket *listeningSocket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sockets == nil {
		t.sockets = map[tunnel.Socket]*listeningSocket{}
	}
	t.sockets[address] = socket
}

func (t *socketTable) remove(address tunnel.Socket) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sockets, address)
}

// get returns nil if no Listen call has the address.
func (t *socketTable) get(address tunnel.Socket) *listeningSocket {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sockets[address]
}

// listeningSocket is the socket of a Listen call, which may still be waiting for its address to become free.
type listeningSocket struct {
	// ready is closed once listener may be read. listener stays nil if the call closed during the wait.
	ready    chan struct{}
	listener net.Listener

	// acceptMu is read-locked during each accept, until its connection has been counted.
	acceptMu sync.RWMutex
	accepted atomic.Int64
}

func newListeningSocket() *listeningSocket { return &listeningSocket{ready: make(chan struct{})} }

// setListener must be called exactly once. A nil listener means that the socket will never be bound.
func (s *listeningSocket) setListener(listener net.Listener) {
	s.listener = listener
	close(s.ready)
}

// accept waits for the next connection. It fails only once the socket is closed.
func (s *listeningSocket) accept() (net.Conn, error) {
	<-s.ready
	if s.listener == nil {
		return nil, net.ErrClosed
	}
	for {
		conn, err := s.acceptAndCount()
		switch {
		case err == nil, errors.Is(err, net.ErrClosed):
			return conn, err
		case errors.Is(err, os.ErrDeadlineExceeded):
			// The stats method has interrupted the accept.
		default:
			time.Sleep(acceptRetryDelay)
		}
	}
}

func (s *listeningSocket) acceptAndCount() (net.Conn, error) {
	s.acceptMu.RLock()
	defer s.acceptMu.RUnlock()
	conn, err := s.listener.Accept()
	if err != nil {
		return nil, err
	}
	s.accepted.Add(1)
	return conn, nil
}

// stats accounts for the connections to a bound TCP socket. It interrupts the pending accepts
// first, so that no connection can have left the kernel's queue without having been counted.
func (s *listeningSocket) stats() tunnel.AcceptStats {
	select {
	case <-s.ready:
	default:
		return tunnel.AcceptStats{}
	}
	listener, ok := s.listener.(*net.TCPListener)
	if !ok {
		return tunnel.AcceptStats{}
	}
	_ = listener.SetDeadline(time.Now())
	s.acceptMu.Lock()
	defer s.acceptMu.Unlock()
	_ = listener.SetDeadline(time.Time{})
	return tunnel.AcceptStats{Accepted: int(s.accepted.Load()), Queued: hasQueuedConnection(listener)}
}

func hasQueuedConnection(listener *net.TCPListener) bool {
	ready := 0
	_ = withFD(listener, func(fd int) (err error) {
		ready, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return err
	})
	// An interrupted poll returns -1. That counts as queued, so that the host asks again.
	return ready != 0
}
