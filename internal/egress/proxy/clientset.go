package proxy

import (
	"context"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// clientSet holds the open connections from the sandbox.
type clientSet struct {
	// halfCloseTimeout is how long a server may stay silent after its client has half-closed.
	// The limit is needed because a half-close looks the same as a client that has gone away.
	halfCloseTimeout time.Duration

	mu sync.Mutex
	// open maps each connection to its position in the order of arrival, which starts at 1.
	open map[*clientConn]int
	// arrived counts all connections so far, including closed ones.
	arrived int
}

// add tracks a connection until the connection is closed. The returned context
// ends with the connection, and ending the parent context resets the connection.
func (s *clientSet) add(parent context.Context, conn net.Conn) (context.Context, *clientConn) {
	ctx, cancel := context.WithCancel(parent)
	client := &clientConn{Conn: conn, cancel: cancel, halfCloseTimeout: s.halfCloseTimeout}
	s.mu.Lock()
	defer s.mu.Unlock()
	stopReset := context.AfterFunc(ctx, func() { tunnel.Reset(conn) })
	client.onClose = func() {
		// An orderly close must not turn into a reset, so stopReset comes before cancel.
		stopReset()
		cancel()
		s.remove(client)
	}
	s.arrived++
	s.open[client] = s.arrived
	return ctx, client
}

func (s *clientSet) remove(client *clientConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, client)
}

// countSending counts the connections that may still have data to forward, among the first n to arrive.
// A connection that has not reached the proxy yet counts as sending.
func (s *clientSet) countSending(n int, state ClientState) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := max(0, n-s.arrived)
	for client, position := range s.open {
		if position <= n && client.isSending(state) {
			count++
		}
	}
	return count
}
