//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"parallel-cc/internal/fsutil"
)

const (
	// image is the busybox image that scripts/with-engine.sh makes.
	image = "parallel-cc-test:latest"
	// engineVariable holds the DOCKER_HOST of the engine that scripts/with-engine.sh starts.
	engineVariable = "PARALLEL_CC_TEST_ENGINE"
	// smallRepo is the directory of a repository with one file, relative to the rig's home.
	smallRepo = "small"
)

// rig builds and runs the commands that are measured. They get a temporary home directory and a fixed environment,
// so that the developer's own settings do not affect the results.
type rig struct {
	// program is the absolute path of parallel-cc.
	program string
	home    string
	// checkout is the default working directory of a command.
	checkout string
	// peakMemory is the largest resident set, in bytes, of any parallel-cc that the run method has waited for.
	// A benchmark resets it before the part that it reports on.
	peakMemory int64
}

func newRig(program string) (*rig, error) {
	if os.Getenv(engineVariable) == "" {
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
	r := &rig{program: program, home: home, checkout: filepath.Join(home, smallRepo)}
	const script = `git init -q "$1"; cd "$1"; echo x >x; git add x; git commit -qm x`
	if err := r.inDir(".", r.shell(script, smallRepo)).Run(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close() {
	_ = fsutil.RemoveAll(r.home)
}

// command returns an unstarted command that runs in the checkout.
func (r *rig) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir = r.checkout
	command.Stderr = os.Stderr
	command.Env = []string{
		"HOME=" + r.home,
		"PATH=" + os.Getenv("PATH"),
		"DOCKER_HOST=" + os.Getenv(engineVariable),
		"PARALLEL_CC_DOCKER_IMAGE=" + image,
		"GIT_AUTHOR_NAME=Bench",
		"GIT_AUTHOR_EMAIL=bench@example.com",
		"GIT_COMMITTER_NAME=Bench",
		"GIT_COMMITTER_EMAIL=bench@example.com",
	}
	return command
}

// inDir changes a command's working directory to dir, which is relative to the rig's home, and returns the command.
func (r *rig) inDir(dir string, command *exec.Cmd) *exec.Cmd {
	command.Dir = filepath.Join(r.home, dir)
	return command
}

// shell returns a command that runs a script, with args as $1 and so on. The script stops at its first failure.
func (r *rig) shell(script string, args ...string) *exec.Cmd {
	return r.command("sh", append([]string{"-ec", script, "sh"}, args...)...)
}

// sandboxRun returns a `parallel-cc sandbox-run` command that uses the Docker provider.
func (r *rig) sandboxRun(args ...string) *exec.Cmd {
	return r.command(r.program, append([]string{"sandbox-run", "--provider", "docker"}, args...)...)
}

// dockerRun returns a `docker run` command whose container, like a sandbox, has no network and is removed at the end.
func (r *rig) dockerRun(args ...string) *exec.Cmd {
	return r.command("docker", append([]string{"run", "--rm", "--network", "none"}, args...)...)
}

// run runs a command, and updates peakMemory if the command is parallel-cc. It is not safe for concurrent use.
func (r *rig) run(command *exec.Cmd) error {
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	usage, ok := command.ProcessState.SysUsage().(*syscall.Rusage)
	if ok && command.Path == r.program {
		r.peakMemory = max(r.peakMemory, usage.Maxrss*kibibyte)
	}
	return nil
}
