//go:build linux

package main

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

// auditor makes the checks that need all the trials to have ended. It recovers their work as parallel-cc told the user
// to, and then looks for work that is lost and for anything that is left over.
type auditor struct {
	harness *harness
	trials  []*trial
	// parallel is the number of directories that are audited at a time.
	parallel  int
	recovered recoveryCounts
}

// recoveryCounts counts what the audit had to recover.
type recoveryCounts struct {
	// appliedRuns is the number of runs whose pending changes were given to `sandbox apply`.
	appliedRuns atomic.Int64
	// pendingRefs is the number of pending refs that were found.
	pendingRefs atomic.Int64
	// recoveredRefs is the number of pending refs whose recovery command had been printed, and so was run.
	recoveredRefs atomic.Int64
}

// run reports failed checks to the report. An error means that the audit could not be completed.
func (a *auditor) run(ctx context.Context) error {
	leftovers := leftoverFinder{harness: a.harness, trials: a.trials}
	// This comes before the prune, because a pool worker must end by itself.
	leftovers.checkProcesses(ctx, warmLifetime+time.Minute, process.isPoolWorker)

	stateDirs := groupTrials(a.trials, func(t *trial) string { return t.location.stateDir })
	err := forEachParallel(ctx, a.parallel, stateDirs, func(group trialGroup) { a.pruneAndApply(ctx, group) })
	if err != nil {
		return err
	}

	if err := leftovers.checkEngine(ctx); err != nil {
		return err
	}
	leftovers.checkProcesses(ctx, 5*time.Second, func(process) bool { return true })
	for _, group := range stateDirs {
		leftovers.checkStateDir(group)
	}
	leftovers.checkEmpty(a.harness.scratch.tempDir())
	leftovers.checkEmpty(a.harness.scratch.homeDir())

	commands := findRecoveryCommands(a.trials)
	checkouts := groupTrials(a.trials, func(t *trial) string { return t.location.checkout })
	err = forEachParallel(ctx, a.parallel, checkouts, func(group trialGroup) {
		leftovers.checkCheckout(group)
		newCheckoutAudit(a, group, commands).run(ctx)
	})
	if err != nil {
		return err
	}
	a.checkMostRefsHadCommands()
	return nil
}

// checkMostRefsHadCommands fails if recovery commands were found for too few pending refs. Some are never printed,
// because their run was killed first or its stderr was closed, but that cannot account for most of them.
func (a *auditor) checkMostRefsHadCommands() {
	const minimumSample = 10
	pending := a.recovered.pendingRefs.Load()
	recovered := a.recovered.recoveredRefs.Load()
	if pending >= minimumSample && recovered < pending/2 {
		a.harness.report.fail(failedRemedy, nil,
			"a command was found for only %d of %d pending refs", recovered, pending)
	}
}

// trialGroup is a state directory or a checkout, with the trials that used it. There is at least one.
type trialGroup struct {
	dir    string
	trials []*trial
}

func groupTrials(trials []*trial, dirOf func(*trial) string) []trialGroup {
	groups := map[string]trialGroup{}
	for _, t := range trials {
		dir := dirOf(t)
		groups[dir] = trialGroup{dir: dir, trials: append(groups[dir].trials, t)}
	}
	return slices.Collect(maps.Values(groups))
}

// soleTrial returns the trials to blame for a failure in a state directory. If the directory was shared, it returns
// none, because the failure could be due to any of dozens.
func (g trialGroup) soleTrial() []*trial {
	if len(g.trials) > 1 {
		return nil
	}
	return g.trials
}
