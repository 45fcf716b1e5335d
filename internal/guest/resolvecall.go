//go:build linux

package main

import (
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// answerTimeout is how long a query waits for the host. By then, the client has sent it again or given up.
const answerTimeout = 5 * time.Second

// resolveCall is one open Resolve call.
type resolveCall struct {
	call         *tunnel.Call
	addressRange int
	queries      chan tunnel.DNSMessage
	// ended is closed once the host has closed the call or is gone.
	ended chan struct{}

	mu     sync.Mutex
	lastID uint64
	// waiting holds a channel for the response to each open query.
	waiting map[uint64]chan []byte
}

func newResolveCall(call *tunnel.Call, addressRange int) *resolveCall {
	return &resolveCall{
		call:         call,
		addressRange: addressRange,
		queries:      make(chan tunnel.DNSMessage),
		ended:        make(chan struct{}),
		waiting:      map[uint64]chan []byte{},
	}
}

// serve returns when the call has ended.
func (c *resolveCall) serve(info tunnel.ResolverInfo) {
	defer close(c.ended)
	go c.sendQueries(info)
	for {
		response, err := tunnel.ReadFrame[tunnel.DNSMessage](c.call.Pipes[0], tunnel.MaxFrame)
		if err != nil {
			return
		}
		if waiter := c.take(response.ID); waiter != nil {
			waiter <- response.Packet
		}
	}
}

// sendQueries ends with the call. It ignores errors, because serve notices a broken pipe.
func (c *resolveCall) sendQueries(info tunnel.ResolverInfo) {
	pipe := c.call.Pipes[0]
	_ = tunnel.WriteFrame(pipe, info, tunnel.MaxFrame)
	for {
		select {
		case query := <-c.queries:
			_ = tunnel.WriteFrame(pipe, query, tunnel.MaxFrame)
		case <-c.ended:
			return
		}
	}
}

// ask returns the host's response to a query, or nil if the host gives none.
func (c *resolveCall) ask(packet []byte) []byte {
	id, response := c.expect()
	defer c.take(id)
	timeout := time.After(answerTimeout)
	queries := c.queries
	for {
		select {
		case queries <- tunnel.DNSMessage{ID: id, Packet: packet}:
			queries = nil // A nil channel disables this case, so the query is sent only once.
		case packet := <-response:
			return packet
		case <-c.ended:
			return nil
		case <-timeout:
			return nil
		}
	}
}

// expect returns the id for a new query, and the channel that receives its response.
func (c *resolveCall) expect() (uint64, <-chan []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	response := make(chan []byte, 1)
	c.waiting[c.lastID] = response
	return c.lastID, response
}

// take removes the channel of a query, and returns it. It returns nil if the query is no longer open.
func (c *resolveCall) take(id uint64) chan<- []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	waiter := c.waiting[id]
	delete(c.waiting, id)
	return waiter
}
