//go:build linux

package main

import (
	"context"
	"regexp"
	"strings"
)

// pruneAndApply runs `sandbox prune` on one state directory, and then `sandbox apply` for each run that has pending
// changes. What these print goes into the transcript of the directory's first trial.
func (a *auditor) pruneAndApply(ctx context.Context, stateDir trialGroup) {
	h := a.harness
	loc := location{stateDir: stateDir.dir, checkout: h.scratch.homeDir()}
	out, err := h.cli.run(ctx, loc, "prune")
	if err != nil {
		h.report.fail(failedCommand, stateDir.soleTrial(), "%v", err)
	}
	stateDir.trials[0].transcript.addCommand(out.stderr, "prune")

	pending, err := h.cli.list(ctx, loc, "--status", "pending")
	if err != nil {
		h.report.fail(failedCommand, stateDir.soleTrial(), "%v", err)
	}
	for _, s := range pending {
		a.applyPendingChanges(ctx, loc, stateDir, s)
	}
}

func (a *auditor) applyPendingChanges(ctx context.Context, loc location, stateDir trialGroup, s session) {
	suspects := filterTrials(stateDir.trials, func(t *trial) bool { return t.location.checkout == s.Checkout })
	out, err := a.harness.cli.run(ctx, loc, "apply", idAsPrinted(suspects, s.ID))
	if err != nil && strings.Contains(out.stderr, pendingRefPrefix) {
		return // Only commits are pending, and the audit of the checkout recovers those.
	}
	if err != nil {
		a.harness.report.fail(failedRemedy, suspects, "%v", err)
	}
	a.recovered.appliedRuns.Add(1)
	stateDir.trials[0].transcript.addCommand(out.stderr, "apply", s.ID)
}

// idAsPrinted returns a session's id as it appears, perhaps shortened, in a `sandbox apply` command that parallel-cc
// suggested in one of the trials. If there was no such command, it returns the full id.
func idAsPrinted(trials []*trial, id string) string {
	command := regexp.MustCompile(`sandbox apply (\w+)`)
	for _, t := range trials {
		for _, match := range command.FindAllStringSubmatch(t.transcript.String(), -1) {
			if strings.HasPrefix(id, match[1]) {
				return match[1]
			}
		}
	}
	return id
}
