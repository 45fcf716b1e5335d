package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace"
)

type killDocument struct {
	sessionHeader
	Terminated bool `json:"terminated"`
	CleanedUp  bool `json:"cleanedUp"`
	workspace.ApplyResult
}

func newKillCommand(p process) *cobra.Command {
	command := &cobra.Command{
		Use:        "kill ID...",
		SuggestFor: []string{"remove", "delete"},
		Short:      "Stop a sandbox, apply its changes, and remove it",
		Long: `Stop a sandbox, apply its changes and commits to the checkout, and remove it
with its record and log. Its processes get SIGTERM, and are killed after 10
seconds.

Changes that conflict with yours, or that were made with --no-apply, stay
pending until you run sandbox apply or sandbox discard.

For a finished run, this deletes the record and the log. The ID of a batch
stands for all its tasks.

--all kills every sandbox that you have, in every checkout, unless --repo names
one. It keeps pending changes, and the logs of runs that have finished.`,
		Example: `  parallel-cc sandbox kill dev
  parallel-cc sandbox kill --all --repo .`,
	}
	kill := removal[killDocument]{applies: sandbox.CanKill, remove: killRun, nothingToRemove: nothingToKill}
	addKillAll(p, command, kill.bind(p, command))
	return command
}

func nothingToKill(batch provider.ID) error {
	return hint.New("the tasks of batch "+batch.Short()+" were already removed, and only their pending refs remain",
		"to delete those refs, run `parallel-cc sandbox discard "+batch.Short()+"`")
}

func killRun(ctx context.Context, t target) (document killDocument, message string, err error) {
	killed, err := t.Kill(ctx)
	if err != nil {
		return killDocument{}, "", err
	}
	document = killDocument{
		sessionHeader: t.header(),
		Terminated:    killed.Terminated,
		CleanedUp:     killed.CleanedUp,
		ApplyResult:   killed.Changes,
	}
	document.SandboxID = killed.Sandbox
	document.Pending = killed.Changes.Pending || len(t.PendingRefs().List(ctx)) > 0
	return document, killed.Describe(t.Record, t.fullName()), nil
}
