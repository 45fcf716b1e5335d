package remote

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retry calls attempt until that returns anything but an error from TryAgain or TryAgainAfter, or until ctx ends.
// It has no limit of its own: attempt gets the number of the try, from 1, and decides when to give up.
func Retry[T any](ctx context.Context, pauses backoff.BackOff, attempt func(try int) (T, error)) (T, error) {
	schedule := &delayedBackOff{BackOff: pauses}
	try := 0
	operation := func() (T, error) {
		try++
		result, err := attempt(try)
		again, ok := errors.AsType[tryAgainError](err)
		if !ok {
			return result, backoff.Permanent(err)
		}
		schedule.delay = again.delay
		return result, err
	}
	return backoff.Retry(ctx, operation, backoff.WithBackOff(schedule), backoff.WithMaxElapsedTime(0))
}

// TryAgain returns the error with which an attempt asks Retry for another try.
func TryAgain() error { return tryAgainError{} }

// TryAgainAfter is like TryAgain, but adds a delay, such as one that the server asked for, to the next pause.
func TryAgainAfter(delay time.Duration) error { return tryAgainError{delay: delay} }

type tryAgainError struct{ delay time.Duration }

func (tryAgainError) Error() string { return "try again" }

// delayedBackOff adds the delay that the latest attempt asked for to each pause.
type delayedBackOff struct {
	backoff.BackOff
	delay time.Duration
}

func (b *delayedBackOff) NextBackOff() time.Duration { return b.delay + b.BackOff.NextBackOff() }

// Exponential returns pauses that start at about 100 ms and double, up to about limit.
// They vary at random, so that the tasks of a batch do not all retry at the same moment.
func Exponential(limit time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     125 * time.Millisecond,
		RandomizationFactor: 0.2,
		Multiplier:          2,
		MaxInterval:         limit,
	}
}

// Around returns pauses that differ from mean by up to a half, at random, for the same reason as in Exponential.
func Around(mean time.Duration) backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     mean,
		RandomizationFactor: 0.5,
		Multiplier:          1,
		MaxInterval:         mean,
	}
}

// Every returns pauses of a fixed length.
func Every(pause time.Duration) backoff.BackOff { return backoff.NewConstantBackOff(pause) }
