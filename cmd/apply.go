package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type applyOptions struct {
	session sessionOptions
	force   bool
}

type applyDocument struct {
	outcome
	SessionID provider.ID `json:"sessionId"`
	workspace.ApplyResult
}

func newApplyCommand(p process) *cobra.Command {
	var options applyOptions
	command := &cobra.Command{
		Use:   "apply ID",
		Short: "Apply a run's pending changes to the checkout",
		Long: `Apply a run's pending changes and commits to the checkout that it ran on.

A run has pending changes if it used --no-apply, if it was a task in a batch, or
if its changes conflicted with yours. A file that you also changed is not
overwritten: undo or move your change first, or use --force.`,
		Example: `  parallel-cc sandbox diff 7ab75130
  parallel-cc sandbox apply 7ab75130`,
		RunE: options.session.runWithID(func(ctx context.Context) error { return runApply(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVar(&options.force, "force", false,
		"use the sandbox's version of each conflicting file, and save yours as NAME.host-ID")
	return command
}

func runApply(ctx context.Context, p process, o applyOptions) error {
	return o.session.openInterruptible(ctx, p, session.Destroying, func(ctx context.Context, t target) error {
		pending, err := openPendingChanges(ctx, t)
		if err != nil {
			return err
		}
		defer pending.Close()
		result, err := pending.Apply(ctx, o.force)
		if err != nil {
			return err
		}
		if err := printApplied(p.output(o.session.output), t.ID, result); err != nil {
			return err
		}
		if result.Pending {
			return failureExit()
		}
		return nil
	})
}

func printApplied(out output, id provider.ID, result workspace.ApplyResult) error {
	var failure error
	if result.Pending {
		failure = hint.New(
			fmt.Sprintf("run %s still has pending changes, because of %s",
				id.Short(), countOf(len(result.Conflicts), "conflict")),
			"undo or move your changes to those files and try again, or run `parallel-cc sandbox apply --force "+
				id.Short()+"` to use the sandbox's versions and keep a copy of yours")
		out.printError(failure)
	} else {
		out.log.Infof("applied the changes of run %s: %s", id.Short(), describeApplied(result))
	}
	if !out.json {
		return nil
	}
	document := applyDocument{outcome: outcomeOf(failure), SessionID: id, ApplyResult: result}
	document.Pending = sandbox.IsPending(result)
	return printJSONResult(out.stdout, document, failure == nil)
}

func describeApplied(result workspace.ApplyResult) string {
	files := countOf(result.Files, "file") + " changed"
	switch {
	case len(result.PendingRefs) > 0:
		return files + ", and commits are still in a pending ref"
	case len(result.Commits) > 0:
		return files + ", " + countOf(len(result.Commits), "commit")
	}
	return files
}
