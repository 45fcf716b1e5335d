package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type applyOptions struct {
	session sessionOptions
	paths   pathArguments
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
		Use:   "apply ID [-- PATH...]",
		Short: "Apply a run's pending changes to the checkout",
		Long: `Apply a run's pending changes and commits to the checkout that it ran on.

A run has pending changes if it used --no-apply or --audit, if it was a task in
a batch, or if its changes conflicted with yours. A file that you also changed is
not overwritten: undo or move your change first, or use --force.

With paths, only those files are applied. The other files and all commits stay
pending, until you apply or discard them.

` + pathsHelp,
		Example: `  parallel-cc sandbox diff 7ab75130
  parallel-cc sandbox apply 7ab75130
  parallel-cc sandbox apply 7ab75130 -- package-lock.json node_modules`,
		RunE: options.paths.runWithID(&options.session, func(ctx context.Context) error {
			return runApply(ctx, p, options)
		}),
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVar(&options.force, "force", false,
		"use the sandbox's version of each conflicting file, and save yours as NAME.host-ID")
	return command
}

func runApply(ctx context.Context, p process, o applyOptions) error {
	return o.session.openInterruptible(ctx, p, session.Destroying, func(ctx context.Context, t target) error {
		result, err := o.apply(ctx, t)
		if err != nil {
			return err
		}
		if err := o.printApplied(p.output(o.session.output), t.ID, result); err != nil {
			return err
		}
		if result.IsHeldByConflicts() {
			return failureExit()
		}
		return nil
	})
}

func (o applyOptions) apply(ctx context.Context, t target) (workspace.ApplyResult, error) {
	paths, err := o.paths.parse(t.Checkout)
	if err != nil {
		return workspace.ApplyResult{}, err
	}
	pending, err := openPendingChanges(ctx, t)
	if err != nil {
		return workspace.ApplyResult{}, err
	}
	defer pending.Close()
	if len(paths) == 0 {
		return pending.Apply(ctx, o.force)
	}
	return pending.ApplyPaths(ctx, paths, o.force)
}

// forcedCommand returns the same command with --force. Without the paths, it would apply what the user left out.
func (o applyOptions) forcedCommand(id provider.ID) string {
	words := []string{"parallel-cc sandbox apply --force", id.Short()}
	if len(o.paths) > 0 {
		words = append(words, "--")
	}
	for _, path := range o.paths {
		words = append(words, hint.ShellQuote(path))
	}
	return strings.Join(words, " ")
}

func (o applyOptions) printApplied(out output, id provider.ID, result workspace.ApplyResult) error {
	var failure error
	switch {
	case result.IsHeldByConflicts():
		failure = hint.New(
			fmt.Sprintf("run %s still has pending changes, because of %s",
				id.Short(), countOf(len(result.Conflicts), "conflict")),
			"undo or move your changes to those files and try again, or run `"+o.forcedCommand(id)+
				"` to use the sandbox's versions and keep a copy of yours")
		out.printError(failure)
	case result.Pending:
		out.log.Infof("applied some changes of run %s: %s; %s", id.Short(), describeApplied(result),
			describeRemaining(id, *result.Partial))
	default:
		out.log.Infof("applied the changes of run %s: %s", id.Short(), describeApplied(result))
	}
	if !out.json {
		return nil
	}
	document := applyDocument{outcome: outcomeOf(failure), SessionID: id, ApplyResult: result}
	document.Pending = sandbox.IsPending(result)
	return printJSONResult(out.stdout, document, failure == nil)
}

func describeRemaining(id provider.ID, partial workspace.PartialResult) string {
	var parts []string
	if partial.RemainingFiles > 0 {
		parts = append(parts, countOf(partial.RemainingFiles, "file"))
	}
	if partial.RemainingGit {
		parts = append(parts, "the changes in git, such as commits")
	}
	return fmt.Sprintf("still pending: %s. Apply the rest with `parallel-cc sandbox apply %s`, "+
		"or delete it with `parallel-cc sandbox discard %[2]s`", strings.Join(parts, " and "), id.Short())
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
