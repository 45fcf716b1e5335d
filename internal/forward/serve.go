package forward

import (
	"errors"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// maxConnections limits the open connections on each port. Further clients wait in the listener's backlog.
const maxConnections = 512

// Serve joins each incoming connection to a connection from dial, and calls refused whenever the guest cannot connect
// to the port in the sandbox. The stop function stops accepting but keeps the host ports, so Serve can be called again.
func (s *Set) Serve(dial func(port uint16) (net.Conn, error), refused func(port uint16)) (stop func()) {
	stopped := make(chan struct{})
	var acceptLoops sync.WaitGroup
	for i, listener := range s.listeners {
		// An earlier stop leaves a deadline behind.
		_ = listener.SetDeadline(time.Time{})
		forwarder := portForwarder{port: s.rules[i].Port, dial: dial, refused: refused}
		acceptLoops.Go(func() { forwarder.acceptLoop(listener, stopped) })
	}
	return func() {
		close(stopped)
		// A deadline interrupts Accept without closing the listener.
		for _, listener := range s.listeners {
			_ = listener.SetDeadline(time.Now())
		}
		acceptLoops.Wait()
	}
}

// portForwarder forwards connections to one port in the sandbox.
type portForwarder struct {
	port    uint16
	dial    func(port uint16) (net.Conn, error)
	refused func(port uint16)
}

func (f portForwarder) acceptLoop(listener net.Listener, stopped <-chan struct{}) {
	slots := make(chan struct{}, maxConnections)
	for {
		select {
		case <-stopped:
			return
		case slots <- struct{}{}:
		}
		client, err := listener.Accept()
		if err != nil {
			// Either Serve was stopped, or the process has run out of file descriptors for the moment.
			<-slots
			time.Sleep(time.Millisecond)
			continue
		}
		// This goroutine ends with the connection, which is at the latest when the tunnel closes.
		go func() {
			defer func() { <-slots }()
			f.forward(client)
		}()
	}
}

func (f portForwarder) forward(client net.Conn) {
	server, err := f.dial(f.port)
	if err != nil {
		_ = client.Close()
		if errors.As(err, new(*tunnel.Failure)) {
			f.refused(f.port)
		}
		return
	}
	tunnel.Join(client, server)
}
