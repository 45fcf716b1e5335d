package provider

import (
	"context"
	"time"
)

// Leased is implemented by a stream from Dial that crosses a network, where one side may never
// learn that the other has closed.
type Leased interface {
	// Silence is how long either side may receive nothing before it treats the stream as lost.
	Silence() time.Duration
}

// Suspendable is implemented by a Leased stream whose sandbox can be silent without being lost.
type Suspendable interface {
	Leased
	// IsSuspended reports whether the sandbox cannot answer for now, as when it is paused.
	IsSuspended(ctx context.Context) bool
}
