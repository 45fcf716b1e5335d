//go:build linux

package main

import (
	"slices"
	"sync"
	"time"
)

// event is a point in the life of an invocation.
type event int

const (
	eventLaunched event = iota
	// The next three are requests to the engine and its response. They are recorded only in trials with an engineProxy.
	eventCreateSent
	eventStartSent
	eventStartAnswered
	eventCommandStarted
	eventCommandExited
	eventEnded
	eventCount
)

// window is the period between two events.
type window struct {
	name       string
	start, end event
}

// phases returns the windows that divide the whole life of an invocation.
func phases() []window {
	return []window{
		{"start-up", eventLaunched, eventCommandStarted},
		{"command", eventCommandStarted, eventCommandExited},
		{"tear-down", eventCommandExited, eventEnded},
	}
}

// startupStages returns the windows that divide the first phase.
func startupStages() []window {
	return []window{
		{"preparing", eventLaunched, eventCreateSent},
		{"creating", eventCreateSent, eventStartSent},
		{"starting", eventStartSent, eventStartAnswered},
		{"provisioning", eventStartAnswered, eventCommandStarted},
	}
}

// timeline holds the time at which each event first happened. It is safe for concurrent use.
type timeline struct {
	mu    sync.Mutex
	times [eventCount]time.Time
}

// record notes that an event happens now. Events before eventLaunched are ignored, because they belong to an earlier
// invocation of the same trial.
func (l *timeline) record(e event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e != eventLaunched && l.times[eventLaunched].IsZero() {
		return
	}
	if l.times[e].IsZero() {
		l.times[e] = time.Now()
	}
}

// timeOf returns the time of an event, or the zero time if it has not happened.
func (l *timeline) timeOf(e event) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.times[e]
}

func (l *timeline) happened(e event) bool {
	return !l.timeOf(e).IsZero()
}

// hasReached reports whether offset has passed since the start of a window. It is also true if the window was shorter
// than that, and has already ended.
func (l *timeline) hasReached(w window, offset time.Duration) bool {
	if l.happened(w.end) {
		return true
	}
	return l.happened(w.start) && time.Since(l.timeOf(w.start)) >= offset
}

// windowAt returns the last of the windows that had started at a given time, or the first window if none had.
func (l *timeline) windowAt(when time.Time, windows []window) window {
	for _, w := range slices.Backward(windows) {
		if l.happened(w.start) && !l.timeOf(w.start).After(when) {
			return w
		}
	}
	return windows[0]
}
