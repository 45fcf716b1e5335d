package provider

import (
	"context"
	"time"
)

// Wait pauses between a back end's attempts. It fails if ctx ends first.
func Wait(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
