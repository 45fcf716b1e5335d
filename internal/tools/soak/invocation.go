//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// invocation is one parallel-cc process that creates a sandbox or runs jobs.
type invocation struct {
	args []string
	jobs []job
	// detached means that the invocation has not ended until its background process has ended too.
	detached bool
	// exposed means that the trial's fault may affect the invocation.
	exposed bool

	// These are set by start.
	process *os.Process
	stdout  *outputPipe
	stderr  *outputPipe
	done    chan struct{}

	// These may be read once done is closed.
	status syscall.WaitStatus
	hung   bool
}

// sandboxRunArgs returns the arguments that every sandbox-run of a trial has, followed by flags.
func sandboxRunArgs(t *trial, flags ...string) []string {
	return append([]string{
		"sandbox-run",
		"--workspace", t.plan.workspaceMode(),
		"--label", t.label(),
		"--env", markerVariable,
		"--mount", t.harness.scratch.jobDir() + ":" + jobMount + ":rw",
	}, flags...)
}

// newSandboxRun returns an invocation that runs one job in a new sandbox.
func newSandboxRun(t *trial, j job, flags ...string) *invocation {
	return &invocation{args: slices.Concat(sandboxRunArgs(t, flags...), []string{"--"}, j.command()), jobs: []job{j}}
}

// run starts the invocation and waits for its end. It injects no fault; runWithFault does.
func (inv *invocation) run(ctx context.Context, t *trial) error {
	if err := inv.start(ctx, t); err != nil {
		return err
	}
	<-inv.done
	return context.Cause(ctx)
}

// start launches parallel-cc, and does not wait for it.
func (inv *invocation) start(ctx context.Context, t *trial) error {
	h := t.harness
	h.engine.waitUntilUp()
	ctx, cancel := context.WithTimeout(ctx, h.runner.timeout)
	command := h.runner.command(ctx, t.location, h.cli.program, inv.args...)
	if err := inv.startProcess(command); err != nil {
		cancel()
		return err
	}
	inv.done = make(chan struct{})
	// The timeout ends this goroutine at the latest.
	go func() {
		defer close(inv.done)
		defer cancel()
		inv.wait(ctx, t, command)
	}()
	return nil
}

// startProcess starts command in a new session, with pipes for its output.
func (inv *invocation) startProcess(command *exec.Cmd) error {
	stdout, err := newOutputPipe()
	if err != nil {
		return err
	}
	// The write ends are closed here, so that each pipe ends when the last process that inherited it does.
	defer stdout.writer.Close()
	stderr, err := newOutputPipe()
	if err != nil {
		return err
	}
	defer stderr.writer.Close()

	command.Stdout = stdout.writer
	command.Stderr = stderr.writer
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	inv.process = command.Process
	inv.stdout = stdout
	inv.stderr = stderr
	return nil
}

// wait waits for the process, its output and any background process, and records the result. An output pipe that stays
// open counts as a hang, because it would block a shell pipeline too.
func (inv *invocation) wait(ctx context.Context, t *trial, command *exec.Cmd) {
	_ = command.Wait() // The checks look at the status.
	inv.status, _ = command.ProcessState.Sys().(syscall.WaitStatus)
	inv.stdout.waitAndClose(ctx)
	inv.stderr.waitAndClose(ctx)
	if inv.detached {
		eventually(ctx, t.harness.runner.timeout, func() bool { return len(backgroundPIDs(t)) == 0 })
	}
	inv.hung = errors.Is(ctx.Err(), context.DeadlineExceeded)
	t.transcript.add(fmt.Sprintf("$ %s: %s\n%s", inv, describeStatus(inv.status), inv.stderr))
}

// endsWithin waits for the invocation, and reports whether it ended before the timeout.
func (inv *invocation) endsWithin(timeout time.Duration) bool {
	select {
	case <-inv.done:
		return true
	case <-time.After(timeout):
		return false
	}
}

// exitCode returns the exit status as a shell would report it.
func (inv *invocation) exitCode() int {
	if inv.status.Signaled() {
		return signalExitCode(inv.status.Signal())
	}
	return inv.status.ExitStatus()
}

// String identifies the invocation by its first two arguments and the names of its jobs.
func (inv *invocation) String() string {
	words := slices.Clone(inv.args[:2])
	for _, j := range inv.jobs {
		words = append(words, j.name)
	}
	return fmt.Sprint(words)
}

func describeStatus(status syscall.WaitStatus) string {
	if status.Signaled() {
		return status.Signal().String()
	}
	return fmt.Sprint("exit ", status.ExitStatus())
}
