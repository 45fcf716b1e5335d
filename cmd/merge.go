package cmd

import (
	"context"
	"fmt"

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
		Short: "Merge a pending ref into the current branch",
		Long: `Merge a pending ref into the current branch. When a run's commits cannot be
synced to their branch, for example because you committed to it meanwhile, they
are saved as a ref under refs/parallel-cc/. sandbox status prints the complete
command, in which RUN is the run's full ID.

Unlike git merge, this works when the run's files are already in the checkout.
It runs no git hooks, stashes nothing, and does not overwrite a file that has
uncommitted edits. After a conflict it exits with 1, and you finish the merge
with git.`,
		Example: "  parallel-cc sandbox status 7ab75130\n  parallel-cc sandbox merge refs/parallel-cc/RUN/heads/main",
		Args:    checkArgs(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			options.ref = args[0]
			return runMerge(command.Context(), p, options)
		},
	}
	options.output.addFlags(command)
	command.Flags().StringVar(&options.repo, "repo", "",
		"merge in the checkout or submodule that contains this `directory` (default: the current one)")
	return command
}

func runMerge(ctx context.Context, p process, o mergeOptions) error {
	l, err := newLoader(p, o.output, scope{repo: o.repo, ignoreUntrusted: true})
	if err != nil {
		return err
	}
	if _, err := l.loadSettings(); err != nil { // The settings hold the log level.
		return err
	}
	return p.signals.Interrupt(ctx, func(ctx context.Context) error {
		p.log.Debugf("merging %s into the current branch of %s", o.ref, l.checkout.Top)
		merged, err := l.checkout.MergePendingRef(ctx, o.ref)
		if err != nil {
			return err
		}
		if err := printMerged(p.output(o.output), o.gitCommand(l.checkout), o.ref, merged); err != nil {
			return err
		}
		if len(merged.Conflicts) > 0 {
			return failureExit()
		}
		return nil
	})
}

// gitCommand returns the start of a git command that works on the checkout from the user's working directory.
func (o mergeOptions) gitCommand(checkout workspace.Checkout) string {
	if o.repo == "" {
		return "git"
	}
	return "git -C " + hint.ShellQuote(checkout.Top)
}

func printMerged(out output, git, ref string, merged gitsync.MergeResult) error {
	if len(merged.Kept) > 0 {
		out.log.Warnf("these files have uncommitted edits, so the merge did not update them (see `%s diff`): %s",
			git, workspace.Summarize(merged.Kept))
	}
	var failure error
	if len(merged.Conflicts) > 0 {
		failure = hint.New("the merge has conflicts in "+workspace.Summarize(merged.Conflicts),
			fmt.Sprintf("resolve the conflicts, run `%s add` on each file, and then run `%[1]s commit`", git))
		out.printError(failure)
	} else {
		out.log.Infof("merged; to delete the pending ref, run `%s update-ref -d %s`", git, hint.ShellQuote(ref))
	}
	if !out.json {
		return nil
	}
	return printJSONResult(out.stdout, mergeDocument{outcome: outcomeOf(failure), MergeResult: merged}, failure == nil)
}
