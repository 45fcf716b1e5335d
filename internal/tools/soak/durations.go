//go:build linux

package main

import (
	"sync"
	"time"
)

// initialWindowDuration is the estimate for a window that no trial has measured yet.
const initialWindowDuration = 300 * time.Millisecond

// windowDurations remembers how long each window last took in each scenario. A plan gives the moment of its fault as a
// fraction of that duration, so the faults are spread over the window on a machine of any speed.
type windowDurations struct {
	mu     sync.Mutex
	latest map[scenarioWindow]time.Duration
}

type scenarioWindow struct {
	scenario string
	window   window
}

func newWindowDurations() *windowDurations {
	return &windowDurations{latest: map[scenarioWindow]time.Duration{}}
}

func (d *windowDurations) expected(s scenario, w window) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if duration, known := d.latest[scenarioWindow{s.name, w}]; known {
		return duration
	}
	return initialWindowDuration
}

func (d *windowDurations) record(s scenario, w window, duration time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest[scenarioWindow{s.name, w}] = duration
}
