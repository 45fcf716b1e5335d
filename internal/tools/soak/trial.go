//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// trial is one run of a scenario, with one fault, and what was seen of it.
type trial struct {
	plan
	place
	rig   *rig
	proxy *proxy
	jobs  []job
	// grace is how long the work of a success may be neither on the host nor pending.
	grace time.Duration
	// restartsBefore is the engine's count when the run began.
	restartsBefore int64

	// timeline is that of the invocation at which the fault is aimed.
	timeline timeline
	// struckAt is zero unless the fault reached that invocation before its end.
	struckAt time.Time
	// metRestart means that the engine was restarted during the run, by its own fault or another's.
	metRestart bool

	mu sync.Mutex
	// told is what the program has told the user.
	told strings.Builder
}

// run returns an error only if the soak itself cannot go on.
func (t *trial) run(ctx context.Context) error {
	t.restartsBefore = t.rig.engine.await()
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if err := t.scenario.run(ctx, t); err != nil {
		return err
	}
	t.metRestart = t.shaken()
	return context.Cause(ctx)
}

func (t *trial) prepare(ctx context.Context) error {
	t.place = t.rig.placeOf(t.plan)
	t.env = []string{runVariable + "=" + t.mark()}
	if t.fault.fillsDisk() {
		if err := t.disk().mount(); err != nil {
			return err
		}
	}
	if t.fault.harmsTraffic() || t.fault == killByStage {
		proxy, err := startProxy(ctx, t.plan, &t.timeline, t.rig.path("proxies", fmt.Sprint(t.number)), t.rig.engine.socket)
		if err != nil {
			return err
		}
		t.proxy = proxy
		t.env = append(t.env, "DOCKER_HOST="+proxy.host())
	}
	return t.rig.makeCheckout(t.checkout)
}

func (t *trial) mark() string { return fmt.Sprintf("%s%d:", t.rig.markPrefix(), t.number) }

func (t *trial) label() string { return fmt.Sprint("soak-run=", t.number) }

func (t *trial) disk() disk { return disk(t.rig.diskOf(t.plan)) }

func (t *trial) struck() bool { return !t.struckAt.IsZero() }

// shaken reports whether the engine has been restarted since the run began.
func (t *trial) shaken() bool { return t.rig.engine.restarts.Load() != t.restartsBefore }

// newJob returns a job whose work the audit will look for.
func (t *trial) newJob(suffix string, code int) job {
	name := fmt.Sprint(t.number, suffix)
	made := job{name: name, code: code, tries: 1, journalFile: filepath.Join(t.rig.jobDir(), "journals", name)}
	t.jobs = append(t.jobs, made)
	return made
}

// runArgs are those of a sandbox-run with further flags.
func (t *trial) runArgs(flags ...string) []string {
	return append([]string{
		"sandbox-run", "--workspace", t.workspace(), "--label", t.label(), "--env", runVariable,
		"--mount", t.rig.jobDir() + ":" + jobMount + ":rw",
	}, flags...)
}

// sandboxRun is the invocation that runs one job in a new sandbox.
func (t *trial) sandboxRun(j job, flags ...string) *invocation {
	return &invocation{args: slices.Concat(t.runArgs(flags...), []string{"--"}, j.args()), jobs: []job{j}}
}

func (t *trial) tell(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.told.WriteString(text)
}

func (t *trial) transcript() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.told.String()
}

func (t *trial) fail(broken check, format string, args ...any) {
	t.rig.report.fail(broken, []*trial{t}, format, args...)
}
