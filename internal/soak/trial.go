//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"
)

// trial is one run, and what was seen of it.
type trial struct {
	plan
	place
	rig *rig

	// began has a channel for each phase, which is closed as it begins.
	began   [phases]chan struct{}
	beganAt [phases]time.Time
	once    [phases]sync.Once

	process        *os.Process
	stdout, stderr *stream
	proxy          *proxy

	// struck means that the fault came before the run's end, and shaken that a restart did.
	struck, shaken bool
	status         syscall.WaitStatus
	// commit is the one that the command reported, and said is its stderr with ours.
	commit, said string
}

func (r *rig) newTrial(p plan) *trial {
	t := &trial{plan: p, place: r.placeOf(p), rig: r}
	for i := range t.began {
		t.began[i] = make(chan struct{})
	}
	return t
}

func (t *trial) reach(p phase) {
	t.once[p].Do(func() {
		t.beganAt[p] = time.Now()
		close(t.began[p])
	})
}

func (t *trial) disk() disk { return disk(t.rig.diskOf(t.plan)) }

func (t *trial) hasDisk() bool { return t.fault == fullState || t.fault == fullCheckout }

func (t *trial) prepare(ctx context.Context) (err error) {
	if t.hasDisk() {
		err = t.disk().mount()
	} else if t.fault.needsProxy() {
		t.proxy, err = startProxy(ctx, t.plan, t.rig.path("proxies", fmt.Sprint(t.number)), t.rig.engine.socket)
	}
	if err == nil {
		t.stdout, err = newStream(t.reach)
	}
	if err == nil {
		t.stderr, err = newStream(t.reach)
	}
	if err != nil {
		return err
	}
	return t.rig.makeCheckout(t.checkout)
}

// run returns an error only if the soak itself cannot go on.
func (t *trial) run(ctx context.Context) error {
	restarts := t.rig.engine.await()
	limited, cancel := context.WithTimeout(ctx, t.rig.patience)
	defer cancel()
	if err := t.prepare(limited); err != nil {
		return err
	}
	c := t.rig.command(limited, t.place, t.rig.program, "sandbox-run", "--provider", "docker", "--workspace", t.workspace(),
		"--label", fmt.Sprint("soak-run=", t.number), "--env", runVariable, "--", "sh", "-c", t.script())
	c.Env = append(c.Env, fmt.Sprintf("%s=%s:%d", runVariable, t.rig.scratch, t.number))
	if t.proxy != nil {
		c.Env = append(c.Env, "DOCKER_HOST="+t.proxy.host())
	}
	c.Stdout, c.Stderr, c.SysProcAttr = t.stdout.writer, t.stderr.writer, &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(c.Start(), t.stdout.writer.Close(), t.stderr.writer.Close()); err != nil {
		return err
	}
	t.process = c.Process
	t.reach(startUp)

	exited, disturbed := make(chan struct{}), make(chan error)
	go func() { disturbed <- t.disturb(ctx, exited) }()
	_ = c.Wait() // the status is judged below
	endedAt := time.Now()
	close(exited)
	for _, s := range []*stream{t.stdout, t.stderr} {
		select {
		case <-s.ended:
		case <-limited.Done(): // a pipe that stays open would hang a shell too
		}
		s.close()
	}
	hung := limited.Err() != nil
	err := <-disturbed
	if t.hasDisk() {
		err = errors.Join(err, t.disk().free())
	}
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	t.status, _ = c.ProcessState.Sys().(syscall.WaitStatus)
	t.shaken = t.rig.engine.restarts.Load() != restarts
	if t.proxy != nil {
		t.struck = t.proxy.harmed.Load()
	}
	t.notePace(endedAt)
	t.judge(ctx, hung)
	return nil
}

// notePace takes only the phases that ended before the fault's own began.
func (t *trial) notePace(endedAt time.Time) {
	times := append(t.beganAt[:], endedAt)
	for p := range phases {
		if (p < t.phase || !t.struck) && !t.shaken && !times[p].IsZero() && !times[p+1].IsZero() {
			t.rig.usual[p].Store(int64(times[p+1].Sub(times[p])))
		}
	}
}

// disturb waits for the plan's moment, unless the run ends first.
func (t *trial) disturb(ctx context.Context, exited <-chan struct{}) error {
	select {
	case <-t.began[t.phase]:
		select {
		case <-time.After(time.Duration(t.fraction * float64(t.rig.usual[t.phase].Load()))):
			t.struck = t.fault != undisturbed
		case <-exited:
		}
	case <-exited:
	}
	switch {
	case t.fault == restart: // even if late, for the other lanes
		return t.rig.engine.restart(ctx)
	case !t.struck:
	case t.fault.signal() != 0:
		for range t.severity {
			_ = t.process.Signal(t.fault.signal()) // it may have ended
			time.Sleep(60 * time.Millisecond)      // sooner, a second INT counts as the first
		}
	case t.fault == closeStdout:
		t.stdout.close()
	case t.fault == closeStderr:
		t.stderr.close()
	case t.hasDisk():
		return t.disk().fill([]int{40, 8, 2, 0}[t.severity-1])
	default:
		t.proxy.arm()
	}
	return nil
}
