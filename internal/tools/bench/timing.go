//go:build linux

package main

import (
	"slices"
	"time"
)

// sampler does some work once, and returns how long the measured part of that work took.
type sampler func() (time.Duration, error)

// timed returns a sampler that measures the whole of work.
func timed(work func() error) sampler {
	return func() (time.Duration, error) {
		started := time.Now()
		err := work()
		return time.Since(started), err
	}
}

// compareTimes returns the median duration of each function, measured as by compareSamplers.
func compareTimes(rounds int, functions ...func() error) ([]time.Duration, error) {
	var samplers []sampler
	for _, work := range functions {
		samplers = append(samplers, timed(work))
	}
	return compareSamplers(rounds, samplers...)
}

// compareSamplers calls each sampler once in every round, and returns the median of each. The samplers take turns,
// and each round starts with a different one, so that changes in the machine's speed affect them all alike. An extra
// first round warms the caches and is not counted.
func compareSamplers(rounds int, samplers ...sampler) ([]time.Duration, error) {
	samples := make([][]time.Duration, len(samplers))
	for round := range rounds + 1 {
		for turn := range samplers {
			i := (turn + round) % len(samplers)
			elapsed, err := samplers[i]()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], elapsed)
		}
	}
	medians := make([]time.Duration, len(samples))
	for i := range samples {
		medians[i] = medianAfterWarmUp(samples[i])
	}
	return medians, nil
}

// medianAfterWarmUp returns the median of every sample but the first.
func medianAfterWarmUp(samples []time.Duration) time.Duration {
	return median(samples[1:])
}

func median(samples []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[len(sorted)/2]
}
