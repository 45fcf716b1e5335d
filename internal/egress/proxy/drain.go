package proxy

import (
	"context"
	"time"

	"parallel-cc/internal/tunnel"
)

// ClientState tells Drain whether the processes that use the proxy have ended.
type ClientState int

const (
	// ClientsExited means that every client's stream will reach its end.
	ClientsExited ClientState = iota
	// ClientsMayBeRunning means that a client may keep its connection open indefinitely.
	ClientsMayBeRunning
)

// Drain waits until the data that clients have sent has been forwarded, and warns if ctx ends first.
// countArrivals must account for the connections to all of the proxy's listeners.
func (p *Proxy) Drain(ctx context.Context, state ClientState, countArrivals func() tunnel.AcceptStats) {
	const minInterval, maxInterval = time.Millisecond, 20 * time.Millisecond
	arrivals := countArrivals()
	for interval := minInterval; ; interval = min(2*interval, maxInterval) {
		sending := p.clients.countSending(arrivals.Accepted, state)
		if sending == 0 && !arrivals.Queued {
			return
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			p.log.Warnf("some data that the command sent was not delivered in time; connections closed early: %d",
				max(sending, 1))
			return
		}
		if arrivals.Queued {
			arrivals = countArrivals()
		}
	}
}
