package client

import (
	"context"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// silentGuest sends a greeting, and then discards everything without a reply.
type silentGuest struct {
	net.Conn
	paused atomic.Bool
}

func (g *silentGuest) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	g.Conn = ours
	go func() {
		_, _ = io.CopyN(theirs, theirs, int64(tunnel.GreetingSize)) // Both sides send the same greeting.
		_, _ = io.Copy(io.Discard, theirs)
	}()
	return g, nil
}

func (*silentGuest) Silence() time.Duration { return time.Minute }

func (g *silentGuest) IsSuspended(context.Context) bool { return g.paused.Load() }

func TestSilenceEndsATunnelUnlessItsSandcIsPaused(t *testing.T) {
	// yamux keeps its timers in a global sync.Pool, and a timer from the synctest bubble must not reach
	// another test. So this test is not parallel, and it empties the pool, which takes two collections.
	t.Cleanup(runtime.GC)
	t.Cleanup(runtime.GC)
	synctest.Test(t, func(t *testing.T) {
		guest := &silentGuest{}
		guest.paused.Store(true)
		c, err := Connect(t.Context(), guest, "")
		testrig.Must(t, err)
		defer c.Close()
		endsWithin := func(limit time.Duration) bool {
			select {
			case <-c.Ended():
				return true
			case <-time.After(limit):
				return false
			}
		}
		testrig.Equal(t, "ended during the pause", endsWithin(10*time.Minute), false)
		guest.paused.Store(false)
		testrig.Equal(t, "ended right after the pause", endsWithin(30*time.Second), false)
		testrig.Equal(t, "ended by the silence", endsWithin(time.Minute), true)
	})
}
