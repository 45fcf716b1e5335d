//go:build linux

package main

import "context"

// runExec disturbs one of three commands that commit at once in a kept sandbox.
func runExec(ctx context.Context, t *trial) error {
	create := &invocation{args: t.runArgs("--keep", "--name", t.sandboxName())}
	if err := t.complete(ctx, create); err != nil {
		return err
	}
	if create.code() != 0 {
		if !t.hasHung(create) && !t.excuses(create.code(), false) {
			t.fail(wrongExit, "no fault explains why the sandbox was not made")
		}
		return t.useAndKill(ctx)
	}
	var execs []*invocation
	for _, j := range []job{t.newJob("a", t.code), t.newJob("b", 0), t.newJob("c", 0)} {
		j.tries = 40
		in := t.exec(j)
		// A signal or a closed stream must harm only the command that it is aimed at.
		in.exposed = t.fault.signal() == 0 && !t.fault.closesStream()
		execs = append(execs, in)
	}
	if err := t.disturb(ctx, execs[0], execs[1:]...); err != nil {
		return err
	}
	for _, in := range execs {
		t.judgeCommand(ctx, in)
	}
	return t.useAndKill(ctx)
}
