package cmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

type diffOptions struct {
	session sessionOptions
	stat    bool
}

type diffDocument struct {
	Success   bool        `json:"success"`
	SessionID provider.ID `json:"sessionId"`
	Diff      string      `json:"diff"`
	Refs      []string    `json:"refs"`
}

func newDiffCommand(p process) *cobra.Command {
	var options diffOptions
	command := &cobra.Command{
		Use:   "diff ID",
		Short: "Show a run's pending changes",
		Long: `Show a run's pending changes, as a patch against the current checkout.
When the output is a pipe or a file, the patch includes binary files and can be
passed to git apply. A sandbox that mounts the checkout writes to it directly, so
use git diff to see those changes.`,
		Example: "  parallel-cc sandbox diff 7ab75130\n  parallel-cc sandbox diff --stat 7ab75130",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runDiff(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVar(&options.stat, "stat", false, "list the changed files instead of printing a patch")
	return command
}

func runDiff(ctx context.Context, p process, o diffOptions) error {
	return o.session.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		pending, err := openPendingChanges(ctx, t)
		if err != nil {
			return err
		}
		defer pending.Close()

		out := p.output(o.session.output).cancellable(ctx)
		onTerminal := !out.json && terminal.IsTerminal(p.streams.Out)
		var buffered strings.Builder
		patch := out.stdout
		if out.json {
			patch = &buffered
		} else if onTerminal {
			escaper := terminal.NewEscaper(out.stdout) // The sandbox has written this text.
			defer escaper.Flush()
			patch = escaper
		}
		refs, err := pending.Diff(ctx, patch, o.gitOption(onTerminal))
		if err == nil && out.json {
			return printJSON(out.stdout, diffDocument{
				Success:   true,
				SessionID: t.ID,
				Diff:      buffered.String(),
				Refs:      append([]string{}, refs...), // The list is never null.
			})
		}
		// After a signal this message is left out, because stderr may be the same full pipe as stdout.
		if len(refs) > 0 && ctx.Err() == nil {
			p.log.Infof("pending changes to git refs: %s", workspace.Summarize(refs))
		}
		return err
	})
}

// gitOption returns the option of `git diff` that selects the format.
func (o diffOptions) gitOption(onTerminal bool) string {
	switch {
	case o.stat:
		return "--stat"
	case onTerminal:
		return "--patch"
	}
	return "--binary"
}
