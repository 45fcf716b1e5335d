package sandbox

import (
	"slices"
	"strings"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Changes says what became of a sandbox's changes after a command.
type Changes struct {
	workspace.ApplyResult
	// Review lists what an agent changed. It is nil for any other command.
	Review *workspace.Review
	// Audit is the report of a run with --audit. It is nil for any other run, and if the command never started.
	Audit *audit.Report
	// Export is set for a task of a batch whose changes could be collected.
	Export *Export
	// Kept means that the sandbox still exists, and will until it is killed.
	Kept bool
}

// IsPending reports whether any change has yet to reach the checkout, including the commits in pending refs.
func IsPending(result workspace.ApplyResult) bool {
	needsAction := func(ref gitsync.PendingRef) bool { return !isBackup(ref) }
	return result.Pending || slices.ContainsFunc(result.PendingRefs, needsAction)
}

// isBackup reports whether a pending ref only preserves a branch that the sandbox deleted, and so needs no action.
func isBackup(ref gitsync.PendingRef) bool {
	_, name, _ := strings.Cut(strings.TrimPrefix(ref.Ref, "refs/parallel-cc/"), "/")
	return strings.HasPrefix(name, "deleted/")
}

// changeSet ties a workspace to its session. It is what both a sync and a teardown need to apply and report changes.
type changeSet struct {
	manager Manager
	record  session.Record
	work    *workspace.Record
}

func (c changeSet) pending() workspace.Pending {
	return workspace.NewPending(c.work, string(c.record.ID))
}

func (c changeSet) dir() session.Dir { return c.manager.State.Session(c.record.ID) }

func (c changeSet) applyOptions(force bool) workspace.ApplyOptions {
	return workspace.ApplyOptions{
		Lock:       c.manager.locks().lockHostDir,
		LedgerFile: c.manager.State.Caches().LedgerFile(c.work.Checkout),
		Force:      force,
	}
}

// report tells the user about whatever was not simply applied.
func (c changeSet) report(result workspace.ApplyResult) {
	const maxConflicts = 10
	log := c.manager.Log
	c.recordPendingRefs(result)
	for _, warning := range result.Warnings {
		log.Alertf("%s", warning)
	}
	for _, ref := range result.PendingRefs {
		log.Alertf("%s. The changes are saved as a pending ref; %s", ref.Reason, gitsync.Advice(ref.Ref, ref.Command))
	}
	if !result.IsHeldByConflicts() {
		return
	}
	for _, conflict := range result.Conflicts[:min(len(result.Conflicts), maxConflicts)] {
		log.Alertf("%s was not applied: %s", conflict.Path, conflict.Reason)
	}
}

// recordPendingRefs stores the pending refs that have just been created, so that the run is listed as pending.
func (c changeSet) recordPendingRefs(result workspace.ApplyResult) {
	var refs []session.PendingRef
	for _, ref := range result.PendingRefs {
		if isBackup(ref) || len(c.work.Repos) == 0 {
			continue
		}
		refs = append(refs, session.PendingRef{
			CommonDir: c.repoHolding(ref).CommonDir,
			Repo:      ref.Repo,
			Ref:       ref.Ref,
			Reason:    ref.Reason,
			Command:   ref.Command,
		})
	}
	if len(refs) == 0 {
		return
	}
	if err := c.dir().PendingRefs().Add(c.record, refs); err != nil {
		c.manager.Log.Warnf("`parallel-cc sandbox list` will not show that this run has pending refs: %v", err)
	}
}

// repoHolding returns the host's repository that has a pending ref. The commits of a repository that the sandbox
// created are kept in the checkout's own repository.
func (c changeSet) repoHolding(ref gitsync.PendingRef) *gitsync.Repo {
	for _, repo := range c.work.Repos {
		if repo.Path == ref.Repo {
			return repo
		}
	}
	return c.work.Repos[0]
}
