package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

type mergeOptions struct {
	output    outputFlags
	repo, ref string
}

type mergeDocument struct {
	outcome
	gitsync.MergeResult
}

func newMergeCommand(p process) *cobra.Command {
	var options mergeOptions
	command := &cobra.Command{
		Use:   "merge REF",
		Short: "Merge commits that a run left under refs/parallel-cc/",
		Long: `Merge commits that a run left under refs/parallel-cc/ into the current branch.
Unlike git merge, it works when the run's files are already in the checkout.
It stashes nothing, and never overwrites a file that has uncommitted edits.`,
		Example: "  parallel-cc sandbox merge refs/parallel-cc/RUN/heads/main",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			options.ref = args[0]
			return runMerge(command.Context(), p, options)
		},
	}
	options.output.addFlags(command)
	command.Flags().StringVar(&options.repo, "repo", "",
		"the checkout or submodule, if it is not the one around the working `directory`")
	return command
}

func runMerge(ctx context.Context, p process, o mergeOptions) error {
	return p.signals.Interrupt(ctx, func(ctx context.Context) error {
		checkout, err := workspace.FindCheckout(o.repo)
		if err != nil {
			return err
		}
		merged, err := checkout.MergePendingRef(ctx, o.ref)
		if err != nil {
			return err
		}
		if err := printMerged(p.output(o.output), o.ref, merged); err != nil {
			return err
		}
		if len(merged.Conflicts) > 0 {
			return failureExit()
		}
		return nil
	})
}

func printMerged(out output, ref string, merged gitsync.MergeResult) error {
	if len(merged.Kept) > 0 {
		out.log.Warnf("left as they are, since they have uncommitted edits; check them with `git diff`: %s",
			workspace.Summarize(merged.Kept))
	}
	var failure error
	if len(merged.Conflicts) > 0 {
		failure = hint.New("the merge has conflicts in "+workspace.Summarize(merged.Conflicts),
			"resolve them, `git add` each file, and commit")
		out.printError(failure)
	} else {
		out.log.Infof("merged; `git update-ref -d %s` deletes the ref", gitsync.ShellQuote(ref))
	}
	if !out.json {
		return nil
	}
	return printJSONResult(out.stdout, mergeDocument{outcome: outcomeOf(failure), MergeResult: merged}, failure == nil)
}
