package provider

import (
	"context"
	"time"
)

// Wait sleeps for pause. If ctx ends first, it returns the cause.
func Wait(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
