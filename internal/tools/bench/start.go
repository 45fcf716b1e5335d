//go:build linux

package main

import (
	"errors"
	"os/exec"
	"sync"
)

// measureColdStart compares a run of `true` with `docker run`.
func measureColdStart(r *rig) ([]row, error) {
	medians, err := compareTimes(41,
		func() error { return r.run(r.sandboxRun("--", "true")) },
		func() error { return r.run(r.dockerRun(image, "true")) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("true, against docker run", medians[0], medians[1], 0.8)}, nil
}

// measureConcurrentStarts compares 20 simultaneous runs of `true` with as many `docker run` commands.
func measureConcurrentStarts(r *rig) ([]row, error) {
	const count = 20
	ours := func() *exec.Cmd { return r.sandboxRun("--", "true") }
	peer := func() *exec.Cmd { return r.dockerRun(image, "true") }
	medians, err := compareTimes(7,
		func() error { return runConcurrently(count, ours) },
		func() error { return runConcurrently(count, peer) })
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("20 runs at once, against docker run", medians[0], medians[1], 0.7)}, nil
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
