//go:build linux

package main

import "context"

// concurrentCommitAttempts lets a job wait for the git locks of the other jobs in its sandbox.
const concurrentCommitAttempts = 40

// runExec injects the fault into one of three execs that commit at the same time in a kept sandbox.
func runExec(ctx context.Context, t *trial) error {
	create := &invocation{args: sandboxRunArgs(t, "--keep", "--name", keptSandboxName(t))}
	if err := create.run(ctx, t); err != nil {
		return err
	}
	if create.exitCode() != 0 {
		checkCreateFailure(t, create)
		return useAndKillKeptSandbox(ctx, t)
	}

	var execs []*invocation
	for _, j := range []job{t.addJob("a", t.plan.exitCode), t.addJob("b", 0), t.addJob("c", 0)} {
		j.commitAttempts = concurrentCommitAttempts
		inv := newExec(t, j)
		// A signal or a closed stream must affect only the exec that it is aimed at. Other faults affect all three.
		inv.exposed = !t.plan.fault.sendsSignal() && !t.plan.fault.closesStream()
		execs = append(execs, inv)
	}
	if err := runWithFault(ctx, t, execs[0], execs[1:]...); err != nil {
		return err
	}
	for _, inv := range execs {
		checkCommand(ctx, t, inv)
	}
	return useAndKillKeptSandbox(ctx, t)
}

// checkCreateFailure checks a failure to create the sandbox. That step comes before the trial's own fault, so only an
// engine restart can explain it.
func checkCreateFailure(t *trial, create *invocation) {
	if !checkNotHung(t, create) {
		return
	}
	if !disturbanceOf(t, create.exposed).explainsExitCode(create.exitCode()) {
		t.fail(wrongExit, "no fault explains why the sandbox was not made")
	}
}
