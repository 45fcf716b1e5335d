package sandbox

import (
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace/gitsync"
)

// keepHint is for a user who needed a sandbox after its first command had ended.
const keepHint = "to use a sandbox for several commands, create it with `parallel-cc sandbox-run --keep`"

// hintCommand formats a `parallel-cc sandbox` command on one session, for use in a hint.
func hintCommand(verb string, id provider.ID) string {
	return "`parallel-cc sandbox " + verb + " " + id.Short() + "`"
}

// pendingChangesHint lists what the user can do with the pending changes of a run that has ended.
func pendingChangesHint(id provider.ID) string {
	return fmt.Sprintf("review them with %s, apply them with %s, or delete them with %s",
		hintCommand("diff", id), hintCommand("apply", id), hintCommand("discard", id))
}

// conflictsHint is pendingChangesHint for changes that a plain `sandbox apply` would refuse for now.
func conflictsHint(id provider.ID) string {
	return fmt.Sprintf("review them with %s, apply them with %s (add --force to override the conflicts), "+
		"or delete them with %s", hintCommand("diff", id), hintCommand("apply", id), hintCommand("discard", id))
}

// recoveryHint is for a run that was killed. It names `sandbox apply` because `sandbox kill` would leave the changes of
// a run with --no-apply pending.
func recoveryHint(id provider.ID) string {
	return hintCommand("apply", id) + " applies any changes that the run left, and removes what remains of it"
}

// pendingRefsHint gives the command for each pending ref. Those commands work only in the checkout.
func pendingRefsHint(checkout string, refs []session.PendingRef) string {
	var steps []string
	for _, ref := range refs {
		steps = append(steps, gitsync.Advice(ref.Ref, ref.Command))
	}
	return "its commits are saved as pending refs in " + checkout + "; " + strings.Join(steps, "; ")
}

// notAppliedError wraps the reason that a sandbox's changes were not applied. next is what the user can do once they
// have followed the reason's own hint.
func notAppliedError(reason error, next string) error {
	if remedy := hint.Of(reason); remedy != "" {
		next = remedy + "; then " + next
	}
	return hint.With(fmt.Errorf("the sandbox's changes are kept, but could not be applied: %w", reason), next)
}
