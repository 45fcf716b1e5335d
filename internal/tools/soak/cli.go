//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// session is one item of `sandbox list --json`.
type session struct {
	ID       string `json:"id"`
	Checkout string `json:"repo_path"`
	Status   string `json:"status"`
	State    string `json:"state"`
	Kept     bool   `json:"kept"`
	Warm     bool   `json:"spare"`
	Pending  bool   `json:"pending"`
	ExitCode *int   `json:"exit_code"`
}

// sandboxCLI runs the subcommands of `parallel-cc sandbox` that no fault is aimed at, and that must succeed.
type sandboxCLI struct {
	// program is the absolute path of parallel-cc.
	program string
	runner  *runner
	engine  *engine
}

// run runs a subcommand. If another trial restarts the engine meanwhile and the result may be due to that, it runs the
// subcommand again.
func (c *sandboxCLI) run(ctx context.Context, loc location, subcommand string, args ...string) (output, error) {
	for {
		restarts := c.engine.waitUntilUp()
		out, err := c.runner.run(ctx, loc, c.program, slices.Concat([]string{"sandbox", subcommand}, args)...)
		if !c.engine.restartedSince(restarts) {
			return out, err
		}
		// `sandbox list` succeeds even without an engine, so its success does not show that the states are right.
		if err == nil && subcommand != "list" {
			return out, nil
		}
	}
}

// list returns the sessions that `sandbox list` prints with the given filter flags.
func (c *sandboxCLI) list(ctx context.Context, loc location, filters ...string) ([]session, error) {
	out, err := c.run(ctx, loc, "list", slices.Concat([]string{"--json"}, filters)...)
	if err != nil {
		return nil, err
	}
	var document struct{ Sessions []session }
	if err := json.Unmarshal([]byte(out.stdout), &document); err != nil {
		return nil, fmt.Errorf("sandbox list --json: %w", err)
	}
	return document.Sessions, nil
}

// listSessions returns the sessions of one trial. If the command fails, so does the trial.
func listSessions(ctx context.Context, t *trial) []session {
	sessions, err := t.harness.cli.list(ctx, t.location, "--label", t.label())
	if err != nil {
		t.fail(failedCommand, "%v", err)
	}
	return sessions
}

// runSubcommand runs a subcommand of `sandbox` for a trial, and returns its stdout. If it fails, so does the trial.
func runSubcommand(ctx context.Context, t *trial, subcommand string, args ...string) string {
	out, err := t.harness.cli.run(ctx, t.location, subcommand, args...)
	t.transcript.addCommand(out.stderr, slices.Concat([]string{subcommand}, args)...)
	if err != nil {
		t.fail(failedCommand, "%v", err)
	}
	return out.stdout
}

// pruneThroughProxy prunes the sandboxes of a trial that has an engineProxy. The audit cannot do that, because a kept
// or detached sandbox is tied to the address of the engine that created it, which here is the proxy's address.
func pruneThroughProxy(ctx context.Context, t *trial) {
	if t.proxy != nil {
		runSubcommand(ctx, t, "prune")
	}
}
