//go:build linux

package main

import (
	"errors"
	"os/exec"
	"sync"
)

// measureColdStart compares a run of `true` with `docker run`. A run returns before its container is gone, so the next
// sample waits for that, and the time until then is reported too.
func measureColdStart(r *rig) ([]row, error) {
	// The first run on an image also removes a temporary container.
	if err := r.run(r.sandboxRun("--", "true")); err != nil {
		return nil, err
	}
	removals, err := watchRemovals(r)
	if err != nil {
		return nil, err
	}
	defer removals.stop()
	ours := removals.sampler(1, func() error { return r.run(r.sandboxRun("--", "true")) })
	peer := removals.sampler(1, func() error { return r.run(r.dockerRun(image, "true")) })
	medians, err := compareSamplers(41, ours.sample, peer.sample)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("true, against docker run", medians[0], medians[1], 0.8),
		ratioRow("the same, until the container is gone", medianAfterWarmUp(ours.untilGone), medians[1], noTarget),
	}, nil
}

// measureConcurrentStarts compares 20 simultaneous runs of `true` with as many `docker run` commands.
func measureConcurrentStarts(r *rig) ([]row, error) {
	const count = 20
	// The first run on an image also removes a temporary container.
	if err := r.run(r.sandboxRun("--", "true")); err != nil {
		return nil, err
	}
	removals, err := watchRemovals(r)
	if err != nil {
		return nil, err
	}
	defer removals.stop()
	ours := removals.sampler(count, func() error {
		return runConcurrently(count, func() *exec.Cmd { return r.sandboxRun("--", "true") })
	})
	peer := removals.sampler(count, func() error {
		return runConcurrently(count, func() *exec.Cmd { return r.dockerRun(image, "true") })
	})
	medians, err := compareSamplers(7, ours.sample, peer.sample)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("20 runs at once, against docker run", medians[0], medians[1], 0.7),
		ratioRow("the same, until the containers are gone", medianAfterWarmUp(ours.untilGone), medians[1], noTarget),
	}, nil
}

func runConcurrently(count int, newCommand func() *exec.Cmd) error {
	var group sync.WaitGroup
	errs := make([]error, count)
	for i := range errs {
		group.Go(func() { errs[i] = newCommand().Run() })
	}
	group.Wait()
	return errors.Join(errs...)
}

// measureVersion times the `version` command, which shows the cost of starting the program itself.
func measureVersion(r *rig) ([]row, error) {
	medians, err := compareTimes(101,
		func() error { return r.run(r.command(r.program, "version")) },
		func() error { return r.run(r.command("docker", "version")) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("version, against docker version", medians[0], medians[1], 0.5)}, nil
}
