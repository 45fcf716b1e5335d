//go:build linux

package main

import (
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
	backToBack, err := compareSamplers(3,
		timedAfterPause(repeat(repeats, ours)),
		timedAfterPause(repeat(repeats, peer)))
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("true with --warm, a second apart", paused[0], paused[1], 0.15),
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

// killWarmSandboxes empties the pool, so that later cases do not find its containers.
func killWarmSandboxes(r *rig) error {
	time.Sleep(refillPause)
	return r.shell(`"$1" sandbox kill --quiet $(ls ~/.parallel-cc/sessions)`, r.program).Run()
}
