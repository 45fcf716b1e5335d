//go:build linux

package main

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"
)

// disturb runs the victim, at which the fault is aimed, beside any others, and returns once all have ended.
func (t *trial) disturb(ctx context.Context, victim *invocation, others ...*invocation) error {
	victim.exposed = true
	for _, in := range append(others, victim) {
		if err := t.start(ctx, in); err != nil {
			return err
		}
	}
	t.timeline.note(launched)
	err := t.watch(ctx, victim)
	for _, in := range others {
		<-in.ended
	}
	if t.proxy != nil {
		t.proxy.disarm()
	}
	if t.fault.harmsTraffic() {
		t.struckAt = t.proxy.harmedAt()
	}
	if t.fault.fillsDisk() {
		err = errors.Join(err, t.disk().free())
	}
	t.learnPace()
	return errors.Join(err, context.Cause(ctx))
}

// watch follows the victim to its end, and strikes when the plan's moment has come.
func (t *trial) watch(ctx context.Context, victim *invocation) error {
	delay := time.Duration(t.fraction * float64(t.rig.pace.usual(t.scenario, t.window)))
	for !victim.endsWithin(3 * time.Millisecond) {
		t.noteProgress(victim)
		if t.struck() || t.fault == undisturbed || !t.isDue(delay) {
			continue
		}
		now := time.Now()
		hit, err := t.strike(ctx, victim)
		if err != nil {
			return err
		}
		if hit {
			t.struckAt = now
		}
	}
	t.timeline.note(ended)
	return nil
}

func (t *trial) noteProgress(victim *invocation) {
	allExited := true
	for _, j := range victim.jobs {
		seen := j.journal()
		if seen.started {
			t.timeline.note(commandStarted)
		}
		allExited = allExited && seen.exited
	}
	if allExited {
		t.timeline.note(commandExited)
	}
}

// isDue also holds if the window was shorter than usual, and has closed.
func (t *trial) isDue(delay time.Duration) bool {
	opened := t.timeline.at(t.window.from)
	return !t.timeline.at(t.window.to).IsZero() || (!opened.IsZero() && time.Since(opened) >= delay)
}

// strike reports whether there was anything to hit. If not, it is tried again.
func (t *trial) strike(ctx context.Context, victim *invocation) (hit bool, err error) {
	switch {
	case t.fault.signal() != 0:
		return t.sendSignals(victim), nil
	case t.fault == killSpare:
		return signalAll(t.background(), syscall.SIGKILL), nil
	case t.fault == closeStdout:
		victim.stdout.close()
	case t.fault == closeStderr:
		victim.stderr.close()
	case t.fault.fillsDisk():
		return true, t.disk().fill([]int{16, 6, 2, 0}[t.severity-1])
	case t.fault == remove:
		return t.removeContainers(ctx)
	case t.fault == restart:
		return true, t.rig.engine.restart(ctx)
	default:
		t.proxy.arm()
	}
	return true, nil
}

func (t *trial) sendSignals(victim *invocation) (hit bool) {
	for range t.severity {
		if !t.sendSignal(victim) {
			break
		}
		hit = true
		time.Sleep(60 * time.Millisecond) // sooner, a second INT counts as the first
	}
	return hit
}

// sendSignal aims at a detached run's background process once the command has started, and before that in one variant.
func (t *trial) sendSignal(victim *invocation) bool {
	if victim.detaches && (t.variant || !t.timeline.at(commandStarted).IsZero()) {
		return signalAll(t.background(), t.fault.signal())
	}
	return victim.process.Signal(t.fault.signal()) == nil
}

func signalAll(pids []int, signal syscall.Signal) (hit bool) {
	for _, pid := range pids {
		if syscall.Kill(pid, signal) == nil {
			hit = true
		}
	}
	return hit
}

func (t *trial) removeContainers(ctx context.Context) (hit bool, err error) {
	hit, err = t.rig.engine.forceRemove(ctx, t.label())
	if err != nil && !t.shaken() {
		return false, err
	}
	if !hit {
		time.Sleep(20 * time.Millisecond) // spares the engine
	}
	return hit, nil
}

// learnPace takes the windows whose length the fault has not changed.
func (t *trial) learnPace() {
	if t.shaken() {
		return
	}
	passes := t.fault.harmsTraffic() || t.fault.closesStream()
	for _, w := range slices.Concat(phases(), stages()) {
		opened, closed := t.timeline.at(w.from), t.timeline.at(w.to)
		if opened.IsZero() || closed.Before(opened) {
			continue
		}
		if !t.struck() || closed.Before(t.struckAt) || (passes && opened.After(t.struckAt)) {
			t.rig.pace.learn(t.scenario, w, closed.Sub(opened))
		}
	}
}
