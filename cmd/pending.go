package cmd

import (
	"context"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// openPendingChanges returns the changes of a run that `sandbox diff` shows and `sandbox apply` applies. The caller
// must close them.
func openPendingChanges(ctx context.Context, t target) (sandbox.PendingChanges, error) {
	if t.Finished {
		if refs := t.PendingRefs().List(ctx); len(refs) > 0 {
			return nil, onlyPendingRefsError(t.ID, refs)
		}
	}
	return t.PendingChanges(ctx)
}

// onlyPendingRefsError explains why a run that is listed as pending has no changes to show or apply.
func onlyPendingRefsError(id provider.ID, refs []session.PendingRef) error {
	var names, commands []string
	for _, ref := range refs {
		names = append(names, ref.Ref)
		commands = append(commands, "`"+ref.Command+"`")
	}
	return hint.New("the pending work of the run "+id.Short()+" is in git, under "+workspace.Summarize(names),
		"take it with "+strings.Join(commands, ", then "))
}
