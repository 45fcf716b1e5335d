//go:build linux

package main

import (
	"errors"
	"net"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

// bindRetryInterval is how often a Listen call tries to bind an address that is in use.
const bindRetryInterval = 20 * time.Millisecond

// listen keeps a socket open for the host until the call closes. The guest only
// forwards the connections that arrive on it, and the host applies all policy.
func (h *handler) listen(call *tunnel.Call) error {
	// The pipe is unused, and the host has closed its end. yamux never acknowledges a stream that was closed before it
	// was accepted, and 64 such streams block the tunnel until they are closed at both ends.
	_ = call.Pipes[0].Close()
	address := *call.Request.Listen
	listener, err := net.Listen(address.Network, address.Address)
	mustWait := address.WaitIfInUse && errors.Is(err, syscall.EADDRINUSE)
	if err != nil && !mustWait {
		return err
	}
	if !mustWait {
		address.Address = listener.Addr().String()
	}
	socket := newListeningSocket()
	h.sockets.add(address, socket)
	defer h.sockets.remove(address)

	callClosed := make(chan struct{})
	go func() {
		defer close(callClosed)
		serveListenCall(call, address, socket)
	}()
	if mustWait {
		listener = listenWhenFree(address, callClosed)
	}
	socket.setListener(listener)
	if listener == nil {
		return nil
	}
	<-callClosed
	return listener.Close()
}

// serveListenCall announces the socket's address, and then answers requests for statistics until the call closes.
func serveListenCall(call *tunnel.Call, address tunnel.Socket, socket *listeningSocket) {
	if err := call.SendEvent(tunnel.Event{Listening: &address}); err != nil {
		return
	}
	for {
		control, err := call.NextControl()
		if err != nil {
			return
		}
		if !control.RequestStats {
			continue
		}
		stats := socket.stats()
		if err := call.SendEvent(tunnel.Event{AcceptStats: &stats}); err != nil {
			return
		}
	}
}

// listenWhenFree tries to listen on address until it succeeds. It returns nil if canceled is closed first.
func listenWhenFree(address tunnel.Socket, canceled <-chan struct{}) net.Listener {
	for {
		select {
		case <-canceled:
			return nil
		case <-time.After(bindRetryInterval):
		}
		if listener, err := net.Listen(address.Network, address.Address); err == nil {
			return listener
		}
	}
}
