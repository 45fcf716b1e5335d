package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// pendingCommand makes a command on the waiting work of one run.
func (a *app) pendingCommand(command *cobra.Command, use func(context.Context, provider.ID, sandbox.PendingChanges) error) *cobra.Command {
	return a.sessionCommand(command, func(ctx context.Context, t target) error {
		if err := refuseIfOnlyParked(ctx, t); err != nil {
			return err
		}
		pending, err := t.PendingChanges(ctx)
		if err != nil {
			return err
		}
		defer pending.Close()
		return use(ctx, t.ID, pending)
	})
}

// refuseIfOnlyParked explains a run that is listed as pending, but has nothing to show or apply.
func refuseIfOnlyParked(ctx context.Context, t target) error {
	if !t.Finished {
		return nil
	}
	var refs, commands []string
	for _, parked := range t.PendingRefs().List(ctx) {
		refs = append(refs, parked.Ref)
		commands = append(commands, "`"+parked.Command+"`")
	}
	if len(refs) == 0 {
		return nil
	}
	return hint.New("the pending work of the run "+t.ID.Short()+" is in git, under "+workspace.Summarize(refs), "take it with "+strings.Join(commands, ", then "))
}

type diffDocument struct {
	Success   bool        `json:"success"`
	SessionID provider.ID `json:"sessionId"`
	Diff      string      `json:"diff"`
	Refs      []string    `json:"refs"`
}

func newDiff(a *app) *cobra.Command {
	var stat bool
	command := &cobra.Command{
		Use:   "diff ID",
		Short: "Show the changes that wait to be applied",
		Long: `Show the changes that wait to be applied, as a patch against the checkout as it
is now. In a pipe it holds binary files too, and git apply takes it.`,
		Example: "  parallel-cc sandbox diff 7ab75130\n  parallel-cc sandbox diff --stat 7ab75130",
	}
	command.Flags().BoolVar(&stat, "stat", false, "list the files, and not their content")
	return a.pendingCommand(command, func(ctx context.Context, id provider.ID, pending sandbox.PendingChanges) error {
		var patch strings.Builder
		out, option := io.Writer(a.streams.Out), "--binary"
		if a.json {
			out = &patch
		} else if terminal.IsTerminal(a.streams.Out) {
			escaper := terminal.NewEscaper(out) // it is the sandbox's text
			defer escaper.Flush()
			out, option = escaper, "--patch"
		}
		if stat {
			option = "--stat"
		}
		refs, err := pending.Diff(ctx, out, option)
		if err == nil && a.json {
			return printJSON(a.streams.Out, diffDocument{true, id, patch.String(), append([]string{}, refs...)}, true)
		}
		if len(refs) > 0 {
			a.log.Infof("with it wait changes to: %s", workspace.Summarize(refs))
		}
		return err
	})
}

type applyDocument struct {
	failure
	SessionID provider.ID `json:"sessionId"`
	workspace.ApplyResult
}

func newApply(a *app) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "apply ID",
		Short: "Bring a run's waiting changes and commits into its checkout",
		Long: `Bring a run's waiting changes and commits into its checkout. A file that you
changed too is never overwritten: undo or move your change first, or use --force.`,
		Example: "  parallel-cc sandbox apply 7ab75130",
	}
	command.Flags().BoolVar(&force, "force", false, "take the sandbox's side of each conflict, and keep yours beside it as NAME.host-ID")
	return a.pendingCommand(command, func(ctx context.Context, id provider.ID, pending sandbox.PendingChanges) error {
		result, err := pending.Apply(ctx, force)
		if err != nil {
			return err
		}
		if result.Pending {
			err = hint.New(fmt.Sprintf("conflicts remain: %d", len(result.Conflicts)), "undo or move your side of each, or add --force, which keeps it beside the sandbox's")
			a.log.Error(err.Error(), hint.Of(err))
		} else {
			a.log.Infof("applied; files changed: %d", result.Files)
		}
		if a.json {
			document := applyDocument{failureOf(err), id, result}
			document.Pending = sandbox.IsPending(result)
			if err := printJSON(a.streams.Out, document, err == nil); err != nil {
				return err
			}
		}
		if result.Pending {
			return reported{code: 1}
		}
		return nil
	})
}

type discardDocument struct {
	Success      bool        `json:"success"`
	SessionID    provider.ID `json:"sessionId"`
	Name         string      `json:"name,omitempty"`
	WorktreePath string      `json:"worktreePath,omitempty"`
	DeletedRefs  []string    `json:"deletedRefs,omitempty"`
}

func newDiscard(a *app) *cobra.Command {
	discard := removal[discardDocument]{
		applies: func(store session.StateDir, record session.Record) bool {
			return !record.Finished || len(store.Session(record.ID).PendingRefs().List()) > 0
		},
		remove: a.discard,
	}
	return discard.attach(a, &cobra.Command{
		Use:     "discard ID...",
		Short:   "Delete a run's waiting changes and commits, for good",
		Example: "  parallel-cc sandbox discard 7ab75130\n  parallel-cc sandbox discard $(parallel-cc sandbox list --ids --status pending --repo .)",
	})
}

func (a *app) discard(ctx context.Context, t target) (discardDocument, error) {
	document := discardDocument{Success: true, SessionID: t.ID, Name: t.Name, WorktreePath: t.Checkout}
	if !t.Finished || len(t.Dir().PendingRefs().List()) == 0 {
		if err := discardSession(ctx, t); err != nil {
			return document, err
		}
	}
	deleted, err := t.PendingRefs().Discard(ctx)
	if err != nil {
		return document, err
	}
	for _, parked := range deleted {
		document.DeletedRefs = append(document.DeletedRefs, parked.Ref)
	}
	switch {
	case a.json:
	case len(deleted) > 0:
		a.log.Infof("discarded the pending work of %s, and deleted %s", t.describe(), workspace.Summarize(document.DeletedRefs))
	case t.Finished:
		a.log.Infof("%s has no pending work any more", t.describe())
	default:
		a.log.Infof("discarded the pending work of %s", t.describe())
	}
	return document, nil
}

func discardSession(ctx context.Context, t target) error {
	pending, err := t.PendingChanges(ctx)
	if err != nil {
		return err
	}
	defer pending.Close()
	return pending.Discard(ctx)
}
