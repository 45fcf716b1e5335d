package gitsync

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Rescue replaces an import when the work tree is gone but its repository still exists. It keeps all the work as
// pending refs, which makes the pins unnecessary, and moves none of the host's own refs.
func (r *Repo) Rescue(ctx context.Context, label string) (ImportResult, error) {
	im, err := startImport(ctx, r.withCommonGitDir(), label)
	if err != nil || im == nil {
		return ImportResult{}, err
	}
	im.saveAllAsPending(ctx, "the worktree "+r.Top()+" no longer exists")
	outcome := im.report.outcome
	if err := im.report.err(); err != nil {
		return outcome, err
	}
	for _, pending := range outcome.PendingRefs {
		if !slices.Contains(r.RescuedRefs, pending.Ref) {
			r.RescuedRefs = append(r.RescuedRefs, pending.Ref)
		}
	}
	return outcome, nil
}

func (im *importer) saveAllAsPending(ctx context.Context, reason string) {
	for _, change := range im.changes.refs() {
		if change.isDeletion() || gitdir.IsPerWorktree(change.name) || strings.HasPrefix(change.name, remoteRefPrefix) {
			continue
		}
		command := commandShow
		if gitdir.IsBranch(change.name) {
			command = commandGitMerge
		}
		im.rescueObject(ctx, change.name, change.to, reason, command)
	}
	if head := im.changes.sandbox.Head; head.IsDetached() && head != im.changes.base.Head {
		im.rescueObject(ctx, "HEAD", head.Commit, reason, commandGitMerge)
	}
	for i, stash := range im.changes.addedStashes() {
		im.rescueObject(ctx, pendingStashName(i), stash.To, reason, commandApplyStash)
	}
	if stash := im.changes.sandbox.Autostash(); gitdir.IsOID(stash) {
		im.rescueObject(ctx, "autostash", stash, reason, commandApplyStash)
	}
	im.rescueStaged(ctx, reason)
}

func (im *importer) rescueObject(ctx context.Context, name, oid, reason string, command takeCommand) {
	if !im.objects.types.exists(oid) {
		im.report.addError(missingObjectError(name))
		return
	}
	if objection := im.reviewer.objectionTo(oid); objection != "" {
		reason += ", and " + objection
	}
	im.refs.savePending(ctx, name, oid, reason, command)
}

// rescueStaged keeps the staged changes, unless the sandbox's index is unusable.
func (im *importer) rescueStaged(ctx context.Context, reason string) {
	if len(im.changes.staged) == 0 {
		return
	}
	staged := im.newStagedImporter()
	if err := staged.validate(); err != nil {
		return
	}
	im.report.addError(staged.savePending(ctx, im.changes.staged, reason))
}

// deleteRescuedRefs deletes the pending refs of an earlier Rescue, once the work tree is back and the work has been
// imported. It keeps those that this import has created again.
func (im *importer) deleteRescuedRefs(ctx context.Context) error {
	var commands []string
	for _, ref := range im.repo.RescuedRefs {
		isThisRef := func(pending PendingRef) bool { return pending.Ref == ref }
		if !slices.ContainsFunc(im.report.outcome.PendingRefs, isThisRef) {
			commands = append(commands, "delete "+ref)
		}
	}
	im.repo.RescuedRefs = nil
	if len(commands) == 0 {
		return nil
	}
	return im.refs.update(ctx, commands...)
}
