//go:build linux

package main

import (
	"bufio"
	"errors"
	"time"
)

// removalTimeout ends the wait for a container that is never removed. It then becomes the measured time.
const removalTimeout = 30 * time.Second

// measureRemovalAfterKill finds how long a container outlives a parallel-cc that gets SIGKILL.
func measureRemovalAfterKill(r *rig) ([]row, error) {
	var longest time.Duration
	for range 10 {
		killedAt, err := startAndKill(r)
		if err != nil {
			return nil, err
		}
		if err := waitForNoContainers(r, killedAt.Add(removalTimeout)); err != nil {
			return nil, err
		}
		longest = max(longest, time.Since(killedAt))
	}
	return []row{{
		name:   "container gone after kill -9, worst of 10",
		figure: longest.Seconds(),
		unit:   " s",
		atMost: 2,
	}}, nil
}

// startAndKill starts a run, and kills parallel-cc once the command in the sandbox has printed a line.
func startAndKill(r *rig) (killedAt time.Time, err error) {
	command := r.sandboxRun("--", "sh", "-c", "echo started; sleep 600")
	stdout, err := command.StdoutPipe()
	if err != nil {
		return time.Time{}, err
	}
	if err := command.Start(); err != nil {
		return time.Time{}, err
	}
	// The process is killed even if the read fails, so that it does not outlive the benchmark.
	_, readErr := bufio.NewReader(stdout).ReadString('\n')
	killedAt = time.Now()
	killErr := command.Process.Kill()
	_ = command.Wait() // Its error only reports the kill.
	return killedAt, errors.Join(readErr, killErr)
}

// waitForNoContainers returns when the engine has no container of the test image, or when the deadline has passed.
// It polls without a pause, which would be added to the measurement.
func waitForNoContainers(r *rig, deadline time.Time) error {
	for time.Now().Before(deadline) {
		containers, err := r.command("docker", "ps", "--all", "--quiet", "--filter", "ancestor="+image).Output()
		if err != nil {
			return err
		}
		if len(containers) == 0 {
			break
		}
	}
	return nil
}
