//go:build linux

package main

import "time"

// pollUntil calls isDone at each interval until it returns true, and reports whether it did so within timeout.
func pollUntil(timeout, interval time.Duration, isDone func() bool) bool {
	deadline := time.Now().Add(timeout)
	for time.Now().Before(deadline) {
		if isDone() {
			return true
		}
		time.Sleep(interval)
	}
	return false
}
