package gitsync

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// importStashes repeats the sandbox's drops and pushes on the host's list of stashes.
func (im *importer) importStashes(ctx context.Context) {
	// A new stash that the host has already was imported by an earlier attempt.
	added := im.changes.addedStashes().Without(im.host.Stashes.Without(im.changes.base.Stashes))
	if !im.changes.sandbox.Damaged {
		for _, stash := range im.changes.droppedStashes() {
			im.dropStash(ctx, stash.To)
		}
	}
	for i, stash := range added {
		objection := im.reviewer.objectionTo(stash.To)
		switch {
		case !im.objects.types.isCommit(stash.To):
			im.report.addError(fmt.Errorf("the stash %.12s is missing", stash.To))
		case objection != "":
			im.refs.savePending(ctx, pendingStashName(i), stash.To, objection, commandApplyStash)
		default:
			message := cmp.Or(stash.Message, im.refs.reflogMessage())
			im.report.addError(im.refs.updateWithMessage(ctx, message, "update "+gitdir.StashRef+" "+stash.To))
		}
	}
}

// dropStash removes a stash from the host's list, if it is still there.
func (im *importer) dropStash(ctx context.Context, commit string) {
	stashes := im.host.Stashes
	i := slices.IndexFunc(stashes, func(stash gitdir.ReflogEntry) bool { return stash.To == commit })
	if i < 0 {
		return
	}
	if len(stashes) == 1 {
		im.report.addError(im.refs.update(ctx, "delete "+gitdir.StashRef+" "+commit))
	} else {
		selector := fmt.Sprintf("%s@{%d}", gitdir.StashRef, len(stashes)-1-i)
		_, err := im.repo.gitWithCommitter().Run(ctx, "reflog", "delete", "--updateref", "--rewrite", selector)
		im.report.addError(err)
	}
	im.host.Stashes = slices.Delete(stashes, i, i+1)
	im.report.notef("the sandbox popped or dropped the stash %.12s", commit)
}
