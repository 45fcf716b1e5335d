package client

import (
	"context"
	"fmt"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// heartbeatsPerTimeout is the number of heartbeats in the time that a leased stream may be silent.
const heartbeatsPerTimeout = 5

// runHeartbeat sends regular requests, so that the guest does not end a leased stream for its silence.
// It closes the tunnel if nothing arrives from the guest for as long, and returns when the tunnel ends.
func (c *Client) runHeartbeat(stream provider.Leased) {
	timeout := stream.Silence()
	interval := timeout / heartbeatsPerTimeout
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	missed := 0
	for missed < heartbeatsPerTimeout {
		select {
		case <-c.Ended():
			return
		case <-ticker.C:
		}
		// Any data is a sign of life, because the reply to a heartbeat may be queued behind it.
		wasActive := c.stream.active.Swap(false)
		switch {
		case wasActive:
			missed = 0
		case missed > 0 && isSuspended(stream, interval):
			// A suspended sandbox cannot reply, so the count restarts until it resumes.
			missed = 1
			continue
		default:
			missed++
		}
		go c.sendHeartbeat(timeout)
	}
	c.stream.recordFailure(hint.New(fmt.Sprintf("no response for %s", timeout), "check your network connection"))
	_ = c.Close()
}

// sendHeartbeat makes the cheapest request that every guest answers. It gives up after timeout.
func (c *Client) sendHeartbeat(timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, _ = c.Examine(ctx, tunnel.Examine{})
}

func isSuspended(stream provider.Leased, timeout time.Duration) bool {
	suspendable, ok := stream.(provider.Suspendable)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return suspendable.IsSuspended(ctx)
}
