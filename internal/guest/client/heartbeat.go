package client

import (
	"context"
	"fmt"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// beat keeps a leased tunnel alive, and ends it if the guest falls silent. It ends with the tunnel.
func (s *Sandbox) beat(stream provider.Leased) {
	const beats = 5 // in each period of silence
	silence := stream.Silence()
	ticks := time.NewTicker(silence / beats)
	defer ticks.Stop()
	for missed := 0; missed < beats; missed++ {
		select {
		case <-s.Ended():
			return
		case <-ticks.C:
		}
		if s.conn.heard.Swap(false) {
			missed = -1
		}
		// Asked at each unanswered call, so that the count starts when a pause ends.
		if missed > 0 && isSuspended(stream, silence/beats) {
			missed = 0
			continue
		}
		go func() { // its answer may be queued behind data, which is a sign of life too
			ctx, cancel := context.WithTimeout(context.Background(), silence)
			defer cancel()
			_, _ = s.Examine(ctx, tunnel.Examine{})
		}()
	}
	cause := hint.New(fmt.Sprintf("nothing has come from it for %s", silence), "check your network")
	s.conn.cause.CompareAndSwap(nil, &cause)
	_ = s.Close()
}

func isSuspended(stream provider.Leased, limit time.Duration) bool {
	suspendable, ok := stream.(provider.Suspendable)
	if !ok {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return suspendable.IsSuspended(ctx)
}
