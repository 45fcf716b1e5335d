//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
)

// runKeep injects the fault into the run that creates a kept sandbox, and then uses that sandbox if it exists.
func runKeep(ctx context.Context, t *trial) error {
	target := newSandboxRun(t, t.addJob("a", t.plan.exitCode), "--keep", "--name", keptSandboxName(t))
	if err := runWithFault(ctx, t, target); err != nil {
		return err
	}
	checkCommand(ctx, t, target)
	return useAndKillKeptSandbox(ctx, t)
}

func keptSandboxName(t *trial) string {
	return fmt.Sprint("soak-", t.plan.number)
}

// newExec returns an invocation that runs a job in the trial's kept sandbox.
func newExec(t *trial, j job) *invocation {
	j.sharesSandbox = true
	args := append([]string{"sandbox", "exec", keptSandboxName(t), "--"}, j.command()...)
	return &invocation{args: args, jobs: []job{j}}
}

// useAndKillKeptSandbox does what a user would do after the fault: it resumes the sandbox if it has stopped, runs one
// more job in it, and kills it. If the fault came before the sandbox was marked as kept, it is left for the prune.
func useAndKillKeptSandbox(ctx context.Context, t *trial) error {
	for _, s := range listSessions(ctx, t) {
		if s.Kept && s.State == "exited" {
			runSubcommand(ctx, t, "resume", s.ID)
			s.State = "running"
		}
		next := newExec(t, t.addJob("z", 0))
		if err := next.run(ctx, t); err != nil {
			return err
		}
		// parallel-cc may refuse to use a sandbox that is not usable. Any other result is checked as usual.
		usable := s.Kept && s.State == "running"
		if usable || next.exitCode() != exitOwnFailure {
			checkCommand(ctx, t, next)
		}
		if s.Kept {
			killKeptSandbox(ctx, t, s)
		}
	}
	pruneThroughProxy(ctx, t)
	return nil
}

// killKeptSandbox runs `sandbox kill`. That may fail because the sandbox is already gone, in two cases: another trial's
// prune removes a sandbox whose container has vanished, and an engine restart makes sandboxCLI repeat the kill.
func killKeptSandbox(ctx context.Context, t *trial, s session) {
	out, err := t.harness.cli.run(ctx, t.location, "kill", s.ID)
	t.transcript.addCommand(out.stderr, "kill")
	if err == nil {
		return
	}
	mayBeGone := s.State == "vanished" || t.engineRestarted()
	if mayBeGone && !hasKeptSandbox(ctx, t) {
		return
	}
	t.fail(failedCommand, "%v", err)
}

func hasKeptSandbox(ctx context.Context, t *trial) bool {
	return slices.ContainsFunc(listSessions(ctx, t), func(s session) bool { return s.Kept })
}
