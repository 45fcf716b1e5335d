//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"parallel-cc/internal/fsutil"
)

const image = "parallel-cc-test:latest"

// rig is a scratch home with a small git checkout.
type rig struct {
	program, home, checkout string
	// peakMemory is the most that a command of ours has held, in bytes.
	peakMemory int64
}

func newRig(program string) (*rig, error) {
	if os.Getenv("PARALLEL_CC_TEST_ENGINE") == "" {
		return nil, errors.New("there is no private engine; use `make bench`")
	}
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "parallel-cc-bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{program: program, home: home, checkout: home}
	if err = r.shell("git init -q small && cd small && echo x >x && git add x && git commit -qm x"); err != nil {
		r.close()
		return nil, err
	}
	r.checkout = filepath.Join(home, "small")
	return r, nil
}

func (r *rig) close() { _ = fsutil.RemoveAll(r.home) }

func (r *rig) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = r.checkout, os.Stderr
	command.Env = []string{
		"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "DOCKER_HOST=" + os.Getenv("PARALLEL_CC_TEST_ENGINE"), "PARALLEL_CC_DOCKER_IMAGE=" + image,
		"GIT_AUTHOR_NAME=Bench", "GIT_AUTHOR_EMAIL=bench@example.com", "GIT_COMMITTER_NAME=Bench", "GIT_COMMITTER_EMAIL=bench@example.com",
	}
	return command
}

// in returns a command that runs in a directory of the rig's home.
func (r *rig) in(dir string, command *exec.Cmd) *exec.Cmd {
	command.Dir = filepath.Join(r.home, dir)
	return command
}

func (r *rig) shell(script string) error { return r.command("sh", "-ec", script).Run() }

func (r *rig) ours(args ...string) *exec.Cmd {
	return r.command(r.program, append([]string{"sandbox-run", "--provider", "docker"}, args...)...)
}

func (r *rig) dockerRun(args ...string) *exec.Cmd {
	return r.command("docker", append([]string{"run", "--rm", "--network", "none"}, args...)...)
}

func (r *rig) run(command *exec.Cmd) error {
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	if usage, ok := command.ProcessState.SysUsage().(*syscall.Rusage); ok && command.Path == r.program {
		r.peakMemory = max(r.peakMemory, usage.Maxrss<<10)
	}
	return nil
}

// race times the contestants in turn, so that the machine's drift affects all
// alike, and returns their medians. A first round warms the caches.
func race(rounds int, contestants ...func() error) ([]time.Duration, error) {
	var whole []func() (time.Duration, error)
	for _, contestant := range contestants {
		whole = append(whole, func() (time.Duration, error) { return timed(contestant) })
	}
	return raceTimed(rounds, whole...)
}

func timed(work func() error) (time.Duration, error) {
	started := time.Now()
	err := work()
	return time.Since(started), err
}

// raceTimed is race for contestants that say how much of their time counts.
func raceTimed(rounds int, contestants ...func() (time.Duration, error)) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contestants))
	for round := range rounds + 1 {
		for turn := range contestants {
			i := (turn + round) % len(contestants)
			took, err := contestants[i]()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	medians := make([]time.Duration, len(times))
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians, nil
}

// against is the row of a ratio of times. A bound of zero is none.
func against(name string, ours, peer time.Duration, atMost float64) row {
	return row{name: name, ours: milliseconds(ours), peer: milliseconds(peer), figure: ours.Seconds() / peer.Seconds(), atMost: atMost}
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%d ms", d.Milliseconds()) }

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
