//go:build linux

package main

import (
	"errors"
	"io"
	"strings"
	"time"
)

// measureCopy compares a whole run in copy mode with just piping tar into a container that is already running.
func measureCopy(r *rig) ([]row, error) {
	mediumRepo, err := ensureRepo(r, 10_000, 10)
	if err != nil {
		return nil, err
	}
	largeRepo, err := ensureRepo(r, 100_000, 10_000)
	if err != nil {
		return nil, err
	}
	runOnCopyOf := func(dir string) sampler {
		return timed(func() error { return r.run(r.inDir(dir, r.sandboxRun("--workspace", "copy", "--", "true"))) })
	}
	medium := &copyTimer{rig: r, sample: runOnCopyOf(mediumRepo)}
	large := &copyTimer{rig: r, sample: runOnCopyOf(largeRepo)}
	peer := &copyTimer{rig: r, sample: func() (time.Duration, error) { return tarIntoContainer(r, largeRepo) }}

	r.peakMemory = 0
	untilDeleted, err := compareTimes(3, medium.runUntilDeleted, large.runUntilDeleted, peer.runUntilDeleted)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("a copied run of 100,000 files, against tar | docker exec tar",
			medianAfterWarmUp(large.untilReturn), medianAfterWarmUp(peer.untilReturn), 1.5),
		ratioRow("the same, until both have deleted their files", untilDeleted[1], untilDeleted[2], noTarget),
		memoryRow(r.peakMemory, 128),
		ratioRow("100,000 files, against 10,000, until deleted", untilDeleted[1], untilDeleted[0], 12),
	}, nil
}

// copyTimer gets two times out of one copy, because the engine may still be deleting the files after a run returns.
type copyTimer struct {
	rig    *rig
	sample sampler
	// untilReturn holds, for each copy, the time until the user could go on working.
	untilReturn []time.Duration
}

// runUntilDeleted makes one copy, records its time in untilReturn, and returns once the copy's volume is gone.
func (c *copyTimer) runUntilDeleted() error {
	elapsed, copyErr := c.sample()
	c.untilReturn = append(c.untilReturn, elapsed)
	const waitForVolumes = `
		until [ -z "$(docker volume ls --quiet --filter label=parallel-cc.session)" ]; do sleep 0.1; done
		sync`
	waitErr := c.rig.shell(waitForVolumes).Run()
	return errors.Join(copyErr, waitErr)
}

// tarIntoContainer copies dir into a new container, and removes the container. It returns the time of the copy alone.
func tarIntoContainer(r *rig, dir string) (time.Duration, error) {
	id, err := r.command("docker", "run", "--detach", "--network", "none", "--volume", "/workspace",
		image, "sleep", "600").Output()
	if err != nil {
		return 0, err
	}
	container := strings.TrimSpace(string(id))

	const pipeline = `tar -c . | docker exec -i "$1" tar -x -C /workspace`
	started := time.Now()
	copyErr := r.inDir(dir, r.command("bash", "-o", "pipefail", "-c", pipeline, "bash", container)).Run()
	elapsed := time.Since(started)

	remove := r.command("docker", "rm", "--force", "--volumes", container)
	remove.Stdout = io.Discard
	removeErr := remove.Run()
	return elapsed, errors.Join(copyErr, removeErr)
}
