package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// pendingCommand makes a command on the waiting work of one run.
func (a *app) pendingCommand(command *cobra.Command, use func(context.Context, *run.Pending) error) *cobra.Command {
	return a.sessionCommand(command, func(ctx context.Context, t target) error {
		pending, err := t.Pending(ctx)
		if err != nil {
			return err
		}
		defer pending.Release()
		return use(ctx, pending)
	})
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
	return a.pendingCommand(command, func(ctx context.Context, pending *run.Pending) error {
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
			return printJSON(a.streams.Out, diffDocument{true, pending.ID(), patch.String(), append([]string{}, refs...)}, true)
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
	workspace.Result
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
	return a.pendingCommand(command, func(ctx context.Context, pending *run.Pending) error {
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
			if err := printJSON(a.streams.Out, applyDocument{failureOf(err), pending.ID(), result}, err == nil); err != nil {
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
	Success   bool        `json:"success"`
	SessionID provider.ID `json:"sessionId"`
}

func newDiscard(a *app) *cobra.Command {
	return a.forEachID(a.pendingCommand(&cobra.Command{
		Use:     "discard ID...",
		Short:   "Delete a run's waiting changes and commits, for good",
		Example: "  parallel-cc sandbox discard 7ab75130\n  parallel-cc sandbox discard $(parallel-cc sandbox list --ids --status pending --repo .)",
	}, func(ctx context.Context, pending *run.Pending) error {
		if err := pending.Discard(ctx); err != nil || !a.json {
			return err
		}
		return printJSON(a.streams.Out, discardDocument{true, pending.ID()}, true)
	}))
}
