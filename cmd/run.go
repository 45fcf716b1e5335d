package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/workspace"
)

const runName = "sandbox-run"

type runOptions struct {
	repo, worktree, entrypoint string
	noStdin, noApply, dryRun   bool
}

func newRun(a *app, name string) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   name + " [flags] [-- COMMAND [ARG...]]",
		Short: "Run a command, or a shell, on this checkout in a sandbox",
		Long: `Run a command on this checkout in a sandbox, which is removed when it ends.
With no command, on a terminal, open a shell there.

The checkout is at /workspace, and the command runs as you, in the directory
that matches yours. It has no network and none of your variables, unless you ask.

The exit code is the command's own, or: 124 timed out, 125 our failure or bad
usage, 126 not executable, 127 not found, 128+n killed by signal n.`,
		Example: `  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --image node:lts --network bridge -- npm ci
  parallel-cc sandbox-run --memory 1g --timeout 90s -e CI=1 -- ./slow-test.sh
  git diff | parallel-cc sandbox-run -- wc -l`,
		Annotations:           map[string]string{passesExitCode: "true"},
		DisableFlagsInUseLine: true,
		RunE:                  func(command *cobra.Command, args []string) error { return a.run(command, options, args) },
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // the flags after the program's name are its own
	a.addSettingFlags(command)
	a.addOutputFlags(command)
	flags.StringVar(&options.repo, "repo", "", "checkout to run on, as a `directory` in it; by default, the one around you")
	flags.StringVar(&options.worktree, "worktree", "", "the same as --repo `directory`")
	flags.StringVar(&options.entrypoint, "entrypoint", "", "`program` to run, with COMMAND as its arguments")
	flags.BoolVarP(&options.noStdin, "no-stdin", "n", false, "leave stdin unread, as a loop that reads it needs")
	flags.BoolVar(&options.noApply, "no-apply", false, "work on a copy, and keep its results for sandbox diff and sandbox apply")
	flags.BoolVar(&options.dryRun, "dry-run", false, "print the plan and prove that the sandbox starts, but run nothing")
	command.MarkFlagsMutuallyExclusive("repo", "worktree")
	_ = errors.Join(command.MarkFlagDirname("repo"), command.MarkFlagDirname("worktree"))
	return command
}

func (a *app) run(command *cobra.Command, options runOptions, args []string) error {
	repo := cmp.Or(options.repo, options.worktree)
	if repo == "" && (command.Flags().Changed("repo") || command.Flags().Changed("worktree")) {
		return hint.New("--repo is empty", "name a directory, or leave the flag out")
	}
	s, err := a.locate(command, repo)
	if err == nil && repo == "" {
		err = s.checkout.RefuseIfBroad()
	}
	if err != nil {
		return err
	}
	if options.entrypoint != "" {
		args = slices.Insert(args, 0, options.entrypoint)
	}
	return a.withProvider(s, func(loaded *config.Loaded, chosen provider.Provider) error {
		result, err := a.runner(s, chosen).Run(command.Context(), run.Request{
			Config: loaded.Config, Checkout: s.checkout, Args: args,
			NoStdin: options.noStdin, NoApply: options.noApply, DryRun: options.dryRun, KeepStdout: a.json,
		})
		if err != nil {
			return err
		}
		if options.dryRun {
			return a.printPlan(result, s.checkout.Top)
		}
		return a.printOutcome(result, s.checkout.Top)
	})
}

// runDocument has the keys of the TypeScript parallel-cc first, in its order.
type runDocument struct {
	failure
	SessionID     provider.ID `json:"sessionId"`
	SandboxID     string      `json:"sandboxId"`
	ExecutionTime int64       `json:"executionTime"`
	ExitCode      int         `json:"exitCode"`
	WorktreePath  string      `json:"worktreePath"`
	workspace.Result
	Workspace config.WorkspaceMode `json:"workspace"`
	Provider  string               `json:"provider"`
	Signal    int                  `json:"signal,omitempty"`
	TimedOut  bool                 `json:"timedOut,omitempty"`
	OOMKilled bool                 `json:"oomKilled,omitempty"`
}

func (a *app) printOutcome(result run.Result, checkout string) error {
	var problem error
	switch {
	case result.Problem != nil && result.ExitCode == 0:
		a.log.Warnf("%v; %s", result.Problem, hint.Of(result.Problem))
	case result.Problem != nil:
		problem = result.Problem
		a.log.Error(problem.Error(), hint.Of(problem))
	case result.ExitCode != 0:
		problem = fmt.Errorf("the command exited with %d", result.ExitCode)
	}
	if a.json {
		err := printJSON(a.streams.Out, runDocument{
			failure: failureOf(problem), SessionID: result.Session, SandboxID: result.Sandbox,
			ExecutionTime: result.Duration.Milliseconds(), ExitCode: result.ExitCode, WorktreePath: checkout,
			Result: result.Work, Workspace: result.Plan.Workspace,
			Provider: result.Plan.Provider, Signal: int(result.Signal), TimedOut: result.TimedOut, OOMKilled: result.OOMKilled,
		}, problem == nil)
		if err != nil {
			return err
		}
	}
	if result.ExitCode == 0 {
		return nil
	}
	return reported{code: result.ExitCode, interrupted: result.Interrupted, wholeJob: result.InRawMode}
}
