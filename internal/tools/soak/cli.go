//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// session is an item of `sandbox list --json`.
type session struct {
	ID       string `json:"id"`
	Checkout string `json:"repo_path"`
	Status   string `json:"status"`
	State    string `json:"state"`
	Kept     bool   `json:"kept"`
	Spare    bool   `json:"spare"`
	Pending  bool   `json:"pending"`
	ExitCode *int   `json:"exit_code"`
}

// manage runs a subcommand of `sandbox` that must succeed, and runs it again if the engine was restarted under it.
func (r *rig) manage(ctx context.Context, at place, args ...string) (printed, error) {
	for {
		restarts := r.engine.await()
		text, err := r.output(ctx, at, r.program, append([]string{"sandbox"}, args...)...)
		if r.engine.restarts.Load() == restarts || (err == nil && args[0] != "list") { // a list succeeds without an engine
			return text, err
		}
	}
}

func (r *rig) list(ctx context.Context, at place, filter ...string) ([]session, error) {
	text, err := r.manage(ctx, at, slices.Concat([]string{"list", "--json"}, filter)...)
	if err != nil {
		return nil, err
	}
	var document struct{ Sessions []session }
	if err := json.Unmarshal([]byte(text.stdout), &document); err != nil {
		return nil, fmt.Errorf("sandbox list --json: %w", err)
	}
	return document.Sessions, nil
}

// sessions lists those of this run.
func (t *trial) sessions(ctx context.Context) []session {
	found, err := t.rig.list(ctx, t.place, "--label", t.label())
	if err != nil {
		t.fail(failedCommand, "%v", err)
	}
	return found
}

// manage returns the subcommand's stdout.
func (t *trial) manage(ctx context.Context, args ...string) string {
	text, err := t.rig.manage(ctx, t.place, args...)
	t.tell(fmt.Sprintf("$ %s\n%s", args, text.stderr))
	if err != nil {
		t.fail(failedCommand, "%v", err)
	}
	return text.stdout
}

// pruneBehindProxy does what the audit's prune cannot: a kept or detached
// sandbox belongs to the address of its engine, which is here the proxy's.
func (t *trial) pruneBehindProxy(ctx context.Context) {
	if t.proxy != nil {
		t.manage(ctx, "prune")
	}
}
