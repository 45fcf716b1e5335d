package remote

import (
	"context"
	"time"

	"parallel-cc/internal/provider"
)

// Lease describes a sandbox that its service deletes at a deadline, which the owner keeps moving forward.
// An owner that has died or is stopped renews nothing, so its sandbox ends without any cleanup on the host.
type Lease struct {
	// Duration is the least time for which the sandbox outlasts its owner.
	Duration time.Duration
}

// Interval returns the time between renewals.
func (l Lease) Interval() time.Duration { return min(l.Duration/4, 30*time.Second) }

// Timeout returns how far ahead to set the deadline. It includes an Interval,
// so that all of Duration remains even if the owner dies just before a renewal.
func (l Lease) Timeout() time.Duration { return l.Duration + l.Interval() }

// KeepRenewed calls renew at once, and then after each Interval, until ctx ends. renew must set the sandbox's
// deadline to timeout from now. A failure causes only a warning, because the next renewal may succeed in time.
func (l Lease) KeepRenewed(
	ctx context.Context, log provider.Log, renew func(ctx context.Context, timeout time.Duration) error,
) {
	for {
		if err := renew(ctx, l.Timeout()); err != nil && ctx.Err() == nil {
			log.Warnf("cannot extend the sandbox's lifetime, so it may be deleted within %s: %v", l.Duration, err)
		}
		if provider.Wait(ctx, l.Interval()) != nil {
			return
		}
	}
}
