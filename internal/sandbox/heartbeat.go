package sandbox

import (
	"context"
	"fmt"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

// beat keeps a leased tunnel alive, and ends it if the guest falls silent. It ends with the tunnel.
func (s *Sandbox) beat(silence time.Duration) {
	const beats = 5 // in each period of silence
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
