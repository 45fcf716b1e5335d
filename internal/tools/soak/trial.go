//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// trialLabelKey names the label that holds a trial's number, on its sessions and on its resources in the engine.
const trialLabelKey = "soak-run"

// trial is one execution of a scenario with one fault, together with what was observed during it.
type trial struct {
	plan     plan
	harness  *harness
	location location
	// proxy is nil unless the fault needs one.
	proxy *engineProxy
	// jobs holds every job of the trial. The audit looks for their work.
	jobs []job
	// syncGrace is how long the work of a successful job may be neither in the checkout nor listed as pending.
	syncGrace time.Duration
	// restartsAtStart is the number of engine restarts before the trial began.
	restartsAtStart int64

	// timeline records the progress of the invocation that the fault is aimed at.
	timeline timeline
	// injectedAt is zero unless the fault reached that invocation before it ended.
	injectedAt time.Time
	// sawRestart is set at the end of the trial, to the result of engineRestarted.
	sawRestart bool
	transcript transcript
}

func newTrial(h *harness, p plan) *trial {
	t := &trial{plan: p, harness: h, location: h.scratch.locationFor(p)}
	t.addEnv(markerVariable + "=" + t.processMarker())
	return t
}

// run runs the scenario. A failed check goes to the report. An error means that the soak itself cannot continue.
func (t *trial) run(ctx context.Context) error {
	t.restartsAtStart = t.harness.engine.waitUntilUp()
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := t.plan.scenario.run(ctx, t); err != nil {
		return err
	}
	t.sawRestart = t.engineRestarted()
	return context.Cause(ctx)
}

// prepare creates the checkout, and the disk or proxy that the fault needs.
func (t *trial) prepare(ctx context.Context) error {
	scratch := t.harness.scratch
	if t.plan.fault.fillsDisk() {
		if err := scratch.diskFor(t.plan).mount(); err != nil {
			return err
		}
	}
	if t.plan.fault.needsProxy() {
		proxy, err := startEngineProxy(ctx, t.plan, &t.timeline, scratch.proxyDir(), t.harness.engine.socket)
		if err != nil {
			return err
		}
		t.proxy = proxy
		t.addEnv("DOCKER_HOST=" + proxy.dockerHost())
	}
	return scratch.ensureCheckout(t.location.checkout)
}

// addEnv adds NAME=VALUE entries to the environment of the trial's later commands.
func (t *trial) addEnv(entries ...string) {
	t.location.env = append(t.location.env, entries...)
}

func (t *trial) processMarker() string {
	return processMarker(t.harness.scratch, strconv.Itoa(t.plan.number))
}

func (t *trial) label() string {
	return fmt.Sprintf("%s=%d", trialLabelKey, t.plan.number)
}

// injected reports whether the trial's fault has been injected.
func (t *trial) injected() bool {
	return !t.injectedAt.IsZero()
}

// engineRestarted reports whether any trial has restarted the engine since this trial began.
func (t *trial) engineRestarted() bool {
	return t.harness.engine.restartedSince(t.restartsAtStart)
}

// disturbed reports whether the trial has met its own fault or an engine restart.
func (t *trial) disturbed() bool {
	return t.injected() || t.engineRestarted()
}

// addJob returns a new job, and records it for the audit. Its name is the trial's number followed by suffix.
func (t *trial) addJob(suffix string, exitCode int) job {
	name := strconv.Itoa(t.plan.number) + suffix
	j := job{
		name:           name,
		exitCode:       exitCode,
		commitAttempts: 1,
		journalFile:    filepath.Join(t.harness.scratch.journalDir(), name),
	}
	t.jobs = append(t.jobs, j)
	return j
}

// fail reports that the trial has failed a check.
func (t *trial) fail(kind failureKind, format string, args ...any) {
	t.harness.report.fail(kind, []*trial{t}, format, args...)
}

func filterTrials(trials []*trial, keep func(*trial) bool) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !keep(t) })
}

func countInjected(trials []*trial) int {
	return len(filterTrials(trials, (*trial).injected))
}
