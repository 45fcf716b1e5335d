//go:build linux

package main

import (
	"slices"
	"sync"
	"time"
)

// event is a point in the life of an invocation. Only a proxy sees the engine's three.
type event int

const (
	launched event = iota
	createSent
	startSent
	startAnswered
	commandStarted
	commandExited
	ended
	eventCount
)

// window is the time between two events.
type window struct {
	name     string
	from, to event
}

func phases() []window {
	return []window{{"start-up", launched, commandStarted}, {"command", commandStarted, commandExited}, {"tear-down", commandExited, ended}}
}

// stages divide the start-up.
func stages() []window {
	return []window{
		{"preparing", launched, createSent}, {"creating", createSent, startSent},
		{"starting", startSent, startAnswered}, {"provisioning", startAnswered, commandStarted},
	}
}

// timeline holds when each event first happened.
type timeline struct {
	mu    sync.Mutex
	times [eventCount]time.Time
}

// note ignores what comes before the launch, which is another invocation's.
func (l *timeline) note(e event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.times[e].IsZero() && (e == launched || !l.times[launched].IsZero()) {
		l.times[e] = time.Now()
	}
}

// at returns the zero time for an event that has not happened.
func (l *timeline) at(e event) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.times[e]
}

// windowAt returns the last of the windows to have opened by a time.
func (l *timeline) windowAt(when time.Time, windows []window) window {
	for _, w := range slices.Backward(windows) {
		if opened := l.at(w.from); !opened.IsZero() && !opened.After(when) {
			return w
		}
	}
	return windows[0]
}

// pace remembers how long each window last took, so that faults find their moment on any machine.
type pace struct {
	mu   sync.Mutex
	last map[paceKey]time.Duration
}

type paceKey struct {
	scenario string
	window   window
}

func (p *pace) usual(s scenario, w window) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if took, known := p.last[paceKey{s.name, w}]; known {
		return took
	}
	return 300 * time.Millisecond
}

func (p *pace) learn(s scenario, w window, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last[paceKey{s.name, w}] = took
}
