//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

// removalWatcher tells when the engine removes each container. Unlike polling, it takes no time from the engine.
type removalWatcher struct {
	command *exec.Cmd
	lines   *bufio.Reader
}

// watchRemovals waits until the engine has no container, and then reports each removal.
func watchRemovals(r *rig) (*removalWatcher, error) {
	if err := waitForNoContainers(r, time.Now().Add(removalTimeout)); err != nil {
		return nil, err
	}
	command := r.command("docker", "events", "--since", time.Now().Format(time.RFC3339Nano),
		"--filter", "type=container", "--filter", "event=destroy", "--format", "{{.TimeNano}}")
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &removalWatcher{command: command, lines: bufio.NewReader(stdout)}, command.Start()
}

// next waits for a removal, and returns its time.
func (w *removalWatcher) next() (time.Time, error) {
	timeout := time.AfterFunc(removalTimeout, func() { _ = w.command.Process.Kill() })
	defer timeout.Stop()
	line, _, err := w.lines.ReadLine()
	if err != nil {
		return time.Time{}, fmt.Errorf("wait for the removal of a container: %w", err)
	}
	nanoseconds, err := strconv.ParseInt(string(line), 10, 64)
	return time.Unix(0, nanoseconds), err
}

func (w *removalWatcher) stop() {
	_ = w.command.Process.Kill()
	_ = w.command.Wait() // Its error only reports the kill.
}

// sampler returns a removalSampler for work that uses the given number of containers.
func (w *removalWatcher) sampler(containers int, work func() error) *removalSampler {
	return &removalSampler{removals: w, containers: containers, work: work}
}

// removalSampler times work that uses containers.
type removalSampler struct {
	removals   *removalWatcher
	containers int
	work       func() error
	// untilGone holds, for each sample, the time from the start of the work to the last container's removal.
	untilGone []time.Duration
}

// sample measures the work, and returns once its containers are gone, so that they do not slow the next sample.
func (s *removalSampler) sample() (time.Duration, error) {
	started := time.Now()
	elapsed, err := timed(s.work)()
	if err != nil {
		return 0, err
	}
	var removed time.Time
	for range s.containers {
		if removed, err = s.removals.next(); err != nil {
			return 0, err
		}
	}
	s.untilGone = append(s.untilGone, removed.Sub(started))
	return elapsed, nil
}
