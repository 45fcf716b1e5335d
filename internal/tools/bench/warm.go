//go:build linux

package main

import (
	"bytes"
	"errors"
	"time"
)

// refillPause gives the pool time to start the next warm sandbox.
const refillPause = time.Second

// measureWarmStart compares runs that use --warm with `docker run`: first with a pause before each run, and then back
// to back.
func measureWarmStart(r *rig) (rows []row, err error) {
	defer func() { err = errors.Join(err, killWarmSandboxes(r)) }()
	ours := func() error { return r.run(r.sandboxRun("--warm", "1m", "--", "true")) }
	peer := func() error { return r.run(r.dockerRun(image, "true")) }

	paused, err := compareSamplers(21, timedAfterPause(ours), timedAfterPause(peer))
	if err != nil {
		return nil, err
	}
	const repeats = 20
	// The pool that one series leaves could serve the whole of the next, so each starts with a single warm sandbox.
	fromNewPool := func() (time.Duration, error) {
		if err := killWarmSandboxes(r); err != nil {
			return 0, err
		}
		if err := ours(); err != nil {
			return 0, err
		}
		return timedOnSettledPool(r, repeat(repeats, ours))()
	}
	backToBack, err := compareSamplers(3, fromNewPool, timedOnSettledPool(r, repeat(repeats, peer)))
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("true with --warm, a second apart", paused[0], paused[1], 0.12),
		ratioRow("the same, back to back", backToBack[0]/repeats, backToBack[1]/repeats, noTarget),
	}, nil
}

// timedAfterPause returns a sampler that waits for refillPause, and then measures work.
func timedAfterPause(work func() error) sampler {
	sample := timed(work)
	return func() (time.Duration, error) {
		time.Sleep(refillPause)
		return sample()
	}
}

// repeat returns a function that calls work count times, and stops at the first error.
func repeat(count int, work func() error) func() error {
	return func() error {
		for range count {
			if err := work(); err != nil {
				return err
			}
		}
		return nil
	}
}

// timedOnSettledPool returns a sampler that waits until the pool has filled up, and then measures work.
func timedOnSettledPool(r *rig, work func() error) sampler {
	return func() (time.Duration, error) {
		if err := waitForSettledPool(r); err != nil {
			return 0, err
		}
		return timed(work)()
	}
}

// waitForSettledPool returns once no container has come, gone or changed its state for refillPause.
func waitForSettledPool(r *rig) error {
	var previous []byte
	for first := true; ; first = false {
		current, err := r.command("docker", "ps", "--all", "--format", "{{.ID}} {{.State}}").Output()
		if err != nil || (!first && bytes.Equal(current, previous)) {
			return err
		}
		previous = current
		time.Sleep(refillPause)
	}
}

// killWarmSandboxes empties the pool, so that later cases do not find its containers.
func killWarmSandboxes(r *rig) error {
	if err := waitForSettledPool(r); err != nil {
		return err
	}
	return r.run(r.command(r.program, "sandbox", "kill", "--all", "--quiet"))
}
