//go:build linux

package main

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"
)

const (
	// progressPollInterval is how often the injector reads the journals and checks whether the fault is due.
	progressPollInterval = 3 * time.Millisecond
	// signalInterval separates repeated signals. parallel-cc takes two SIGINTs that are closer together for one.
	signalInterval = 60 * time.Millisecond
	// containerPollInterval limits the load on the engine while there is no container to remove yet.
	containerPollInterval = 20 * time.Millisecond
)

// runWithFault runs target and the other invocations at the same time, and injects the trial's fault into target.
// It returns when they have all ended and the fault is over.
func runWithFault(ctx context.Context, t *trial, target *invocation, others ...*invocation) error {
	target.exposed = true
	for _, inv := range slices.Concat(others, []*invocation{target}) {
		if err := inv.start(ctx, t); err != nil {
			return err
		}
	}
	t.timeline.record(eventLaunched)

	i := injector{trial: t, target: target}
	// The remaining steps are needed even if the injection fails.
	injectErr := i.injectWhenDue(ctx)
	for _, inv := range others {
		<-inv.done
	}
	endErr := i.endFault()
	i.recordDurations()
	return errors.Join(injectErr, endErr, context.Cause(ctx))
}

// injector injects the fault of a trial into one running invocation.
type injector struct {
	trial  *trial
	target *invocation
}

// injectWhenDue follows the target's progress until it ends, and injects the fault at the planned moment.
func (i injector) injectWhenDue(ctx context.Context) error {
	t := i.trial
	expected := t.harness.durations.expected(t.plan.scenario, t.plan.window)
	delay := time.Duration(t.plan.fraction * float64(expected))
	for !i.target.endsWithin(progressPollInterval) {
		i.recordProgress()
		if t.injected() || t.plan.fault == faultNone || !t.timeline.hasReached(t.plan.window, delay) {
			continue
		}
		attemptedAt := time.Now()
		injected, err := i.inject(ctx)
		if err != nil {
			return err
		}
		if injected {
			t.injectedAt = attemptedAt
		}
	}
	t.timeline.record(eventEnded)
	return nil
}

// recordProgress updates the timeline from the journals. The command has started when any of the target's jobs has,
// and has exited when all of them have.
func (i injector) recordProgress() {
	allExited := true
	for _, j := range i.target.jobs {
		journal := j.readJournal()
		if journal.started {
			i.trial.timeline.record(eventCommandStarted)
		}
		if !journal.exited {
			allExited = false
		}
	}
	if allExited {
		i.trial.timeline.record(eventCommandExited)
	}
}

// inject makes one attempt to inject the fault. It returns false if there is no process or container to affect yet.
func (i injector) inject(ctx context.Context) (bool, error) {
	t := i.trial
	f := t.plan.fault
	switch {
	case f.sendsSignal():
		return i.sendSignals(), nil
	case f == faultKillPoolWorker:
		return signalAll(backgroundPIDs(t), syscall.SIGKILL), nil
	case f == faultCloseStdout:
		i.target.stdout.close()
		return true, nil
	case f == faultCloseStderr:
		i.target.stderr.close()
		return true, nil
	case f.fillsDisk():
		freePages := []int{16, 6, 2, 0}[t.plan.severity-1]
		return true, t.harness.scratch.diskFor(t.plan).shrink(freePages)
	case f == faultRemoveContainer:
		return i.removeContainers(ctx)
	case f == faultRestartEngine:
		return true, t.harness.engine.restart(ctx)
	default:
		t.proxy.arm()
		return true, nil
	}
}

// sendSignals sends as many signals as the plan's severity, and reports whether any was delivered.
func (i injector) sendSignals() bool {
	delivered := false
	for range i.trial.plan.severity {
		if !i.sendSignal() {
			break
		}
		delivered = true
		time.Sleep(signalInterval)
	}
	return delivered
}

// sendSignal signals the target. For a detached run it signals the background process once the command has started.
// Before that, the plan's variant chooses between the background and the foreground process.
func (i injector) sendSignal() bool {
	t := i.trial
	signal := t.plan.fault.signal()
	if i.target.detached && (t.plan.variant || t.timeline.happened(eventCommandStarted)) {
		return signalAll(backgroundPIDs(t), signal)
	}
	return i.target.process.Signal(signal) == nil
}

// removeContainers reports whether it removed any of the trial's containers. Errors that may be due to an engine
// restart are ignored.
func (i injector) removeContainers(ctx context.Context) (bool, error) {
	removed, err := i.trial.harness.engine.removeContainers(ctx, i.trial.label())
	if err != nil && !i.trial.engineRestarted() {
		return false, err
	}
	if !removed {
		time.Sleep(containerPollInterval)
	}
	return removed, nil
}

// endFault undoes the faults that would otherwise last, so that the rest of the trial runs normally.
func (i injector) endFault() error {
	t := i.trial
	if t.proxy != nil {
		t.proxy.disarm()
	}
	if t.plan.fault.affectsTraffic() {
		// Arming the proxy was not enough. The fault counts as injected only if some traffic met it.
		t.injectedAt = t.proxy.firstFaultTime()
	}
	if t.plan.fault.fillsDisk() {
		return t.harness.scratch.diskFor(t.plan).restore()
	}
	return nil
}

// recordDurations saves the durations of the target's windows for later trials, except for those that a fault may
// have changed.
func (i injector) recordDurations() {
	t := i.trial
	if t.engineRestarted() {
		return
	}
	// These faults do not change the duration of a window that starts after them.
	transient := t.plan.fault.affectsTraffic() || t.plan.fault.closesStream()
	for _, w := range slices.Concat(phases(), startupStages()) {
		start := t.timeline.timeOf(w.start)
		end := t.timeline.timeOf(w.end)
		if start.IsZero() || end.Before(start) {
			continue
		}
		if !t.injected() || end.Before(t.injectedAt) || (transient && start.After(t.injectedAt)) {
			t.harness.durations.record(t.plan.scenario, w, end.Sub(start))
		}
	}
}
