//go:build linux

package main

import (
	"errors"
	"fmt"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

func TestSamplersTakeTurnsAndTheWarmUpIsNotCounted(t *testing.T) {
	t.Parallel()
	order := ""
	replay := func(name string, samples ...time.Duration) sampler {
		return func() (time.Duration, error) {
			order += name
			next := samples[0]
			samples = samples[1:]
			return next, nil
		}
	}
	medians, err := compareSamplers(3, replay("a", 900, 3, 1, 2), replay("b", 900, 10, 30, 20))
	Must(t, err)
	Equal(t, "the order", order, "abbaabba")
	Equal(t, "the medians", fmt.Sprint(medians), "[2ns 20ns]")
}

func TestAFailureEndsAComparison(t *testing.T) {
	t.Parallel()
	failure := errors.New("failed")
	calls := 0
	_, err := compareTimes(3, func() error {
		calls++
		return failure
	})
	Equal(t, "the failure is returned", errors.Is(err, failure), true)
	Equal(t, "the calls", calls, 1)
}
