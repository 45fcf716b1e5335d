package cmd

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

const runName = "sandbox-run"

type runOptions struct {
	repo, worktree, entrypoint string
	noStdin, noApply, dryRun   bool
	agent                      agentOptions
	access                     accessOptions
}

func newRun(a *app, name string) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   name + " [flags] [-- COMMAND [ARG...]]",
		Short: "Run a command, a shell or Claude Code on this checkout in a sandbox",
		Long: `Run a command on this checkout in a sandbox, which is removed when it ends.
With no command, on a terminal, open a shell there. With --prompt, run Claude
Code, whose key stays on this machine.

The checkout is at /workspace, and the command runs as you, in the directory
that matches yours. It has no network and none of your variables, unless you ask.

The exit code is the command's own, or: 124 timed out, 125 our failure or bad
usage, 126 not executable, 127 not found, 128+n killed by signal n. With
--prompt it is 0 or 1, or 128+n after a signal.`,
		Example: `  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --image node:lts --allow-host @npm -- npm ci
  parallel-cc sandbox-run --memory 1g --timeout 90s -e CI=1 -- ./slow-test.sh
  git diff | parallel-cc sandbox-run -- wc -l
  parallel-cc sandbox-run --prompt "Fix the failing test" --budget 2 --branch auto
  parallel-cc sandbox-run --agent claude -- claude`,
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
	options.agent.addFlags(command)
	options.access.addFlags(command)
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
	request := run.Request{Checkout: s.checkout, Args: args, NoStdin: options.noStdin, NoApply: options.noApply, DryRun: options.dryRun, KeepStdout: a.json}
	if err := a.readAgentFlags(command.Flags(), options.agent, &request); err != nil {
		return err
	}
	if request.Program = options.entrypoint; request.Program != "" && request.Prompt == "" {
		request.Args = slices.Insert(args, 0, request.Program)
	}
	return a.withProvider(s, func(loaded *config.Loaded, chosen provider.Provider) error {
		request.Config = loaded.Config
		if err := a.readAccessFlags(command.Flags(), options.access, &request); err != nil {
			return err
		}
		result, err := a.runner(s, chosen).Run(command.Context(), request)
		if err != nil {
			return err
		}
		if options.dryRun {
			return a.printPlan(result, s.checkout.Top)
		}
		return a.printOutcome(request, result)
	})
}
