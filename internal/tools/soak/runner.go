//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// location says where a command runs.
type location struct {
	// stateDir is the state directory of parallel-cc.
	stateDir string
	// checkout is the working directory.
	checkout string
	// env holds NAME=VALUE entries that extend or override the runner's.
	env []string
}

// output is what a command printed.
type output struct {
	stdout string
	stderr string
}

// runner runs commands on the host, with a fixed environment in place of the developer's.
type runner struct {
	env []string
	// timeout is the time after which a command counts as hung.
	timeout time.Duration
}

// command returns an unstarted command. The caller must apply the timeout to ctx.
func (r *runner) command(ctx context.Context, loc location, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.Dir = loc.checkout
	command.WaitDelay = time.Second
	command.Env = slices.Concat(r.env, []string{"PARALLEL_CC_HOME=" + loc.stateDir}, loc.env)
	return command
}

// run runs a command to its end, or until the timeout. The output is returned even with an error, which also quotes it.
func (r *runner) run(ctx context.Context, loc location, name string, args ...string) (output, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	var stdout, stderr strings.Builder
	command := r.command(ctx, loc, name, args...)
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := command.Run()
	out := output{stdout: stdout.String(), stderr: stderr.String()}
	if err != nil {
		return out, fmt.Errorf("%s %s: %w\n%s%s",
			filepath.Base(name), strings.Join(args, " "), errors.Join(err, ctx.Err()), out.stdout, out.stderr)
	}
	return out, nil
}

func (r *runner) shell(ctx context.Context, loc location, script string) (output, error) {
	return r.run(ctx, loc, "sh", "-c", script)
}
