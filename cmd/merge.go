package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

type mergeDocument struct {
	failure
	gitsync.Merged
}

func newMerge(a *app) *cobra.Command {
	var repo string
	command := &cobra.Command{
		Use:   "merge REF",
		Short: "Merge commits that a run left under refs/parallel-cc/",
		Long: `Merge commits that a run left under refs/parallel-cc/ into the current branch.
Unlike git merge, it works when the run's files are already in the checkout.
It stashes nothing, and never overwrites a file that has uncommitted edits.`,
		Example: "  parallel-cc sandbox merge refs/parallel-cc/RUN/heads/main",
		Args:    arguments(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, args []string) error {
			return a.signals.Interrupt(command.Context(), func(ctx context.Context) error { return a.merge(ctx, repo, args[0]) })
		},
	}
	command.Flags().StringVar(&repo, "repo", "", "the checkout or submodule, if it is not the one around the working `directory`")
	a.addOutputFlags(command)
	return command
}

func (a *app) merge(ctx context.Context, repo, ref string) error {
	checkout, err := workspace.FindCheckout(repo)
	if err != nil {
		return err
	}
	merged, err := checkout.MergePendingRef(ctx, ref)
	if err != nil {
		return err
	}
	if len(merged.Kept) > 0 {
		a.log.Warnf("left as they are, since they have uncommitted edits; check them with `git diff`: %s", workspace.Summarize(merged.Kept))
	}
	var conflict error
	if len(merged.Conflicts) > 0 {
		conflict = hint.New("the merge has conflicts in "+workspace.Summarize(merged.Conflicts), "resolve them, `git add` each file, and commit")
		a.log.Error(conflict.Error(), hint.Of(conflict))
	} else {
		a.log.Infof("merged; `git update-ref -d %s` deletes the ref", gitsync.ShellWord(ref))
	}
	if a.json {
		if err := printJSON(a.streams.Out, mergeDocument{failureOf(conflict), merged}, conflict == nil); err != nil {
			return err
		}
	}
	if conflict != nil {
		return reported{code: 1}
	}
	return nil
}
