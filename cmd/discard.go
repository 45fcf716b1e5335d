package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace"
)

type discardDocument struct {
	Success      bool        `json:"success"`
	SessionID    provider.ID `json:"sessionId"`
	Name         string      `json:"name,omitempty"`
	WorktreePath string      `json:"worktreePath,omitempty"`
	DeletedRefs  []string    `json:"deletedRefs,omitempty"`
}

func newDiscardCommand(p process) *cobra.Command {
	command := &cobra.Command{
		Use:   "discard ID...",
		Short: "Delete a run's pending changes",
		Long: `Permanently delete a run's pending changes and pending refs, without applying
them. The ID of a batch that has ended stands for all its tasks.`,
		Example: `  parallel-cc sandbox discard 7ab75130

  # Discard all pending changes for this checkout
  parallel-cc sandbox discard \
    $(parallel-cc sandbox list --ids --status pending --repo .)`,
	}
	removal[discardDocument]{
		applies:         sandbox.CanDiscard,
		remove:          discardRun,
		nothingToRemove: nothingToDiscard,
	}.bind(p, command)
	return command
}

func nothingToDiscard(batch provider.ID) error {
	return hint.New("no task of batch "+batch.Short()+" has pending changes",
		"to delete the tasks' records and logs, run `parallel-cc sandbox kill "+batch.Short()+"`")
}

func discardRun(ctx context.Context, t target) (document discardDocument, message string, err error) {
	deleted, err := t.Discard(ctx)
	if err != nil {
		return discardDocument{}, "", err
	}
	document = discardDocument{Success: true, SessionID: t.ID, Name: t.Name, WorktreePath: t.Checkout}
	for _, ref := range deleted {
		document.DeletedRefs = append(document.DeletedRefs, ref.Ref)
	}
	return document, describeDiscard(t, document.DeletedRefs), nil
}

func describeDiscard(t target, deletedRefs []string) string {
	switch {
	case len(deletedRefs) > 0:
		return "discarded the pending changes of " + t.fullName() + ", and deleted " + workspace.Summarize(deletedRefs)
	case t.Finished:
		return t.fullName() + " no longer has pending changes"
	}
	return "discarded the pending changes of " + t.fullName()
}
