package cmd

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
)

const runName = "sandbox-run"

type runOptions struct {
	repo, worktree, entrypoint       string
	noStdin, noApply, dryRun, detach bool
	agent                            agentOptions
	access                           accessOptions
	session                          sessionOptions
	multi                            multiOptions
}

// addCommandFlags defines those that `sandbox exec` has too.
func (o *runOptions) addCommandFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.entrypoint, "entrypoint", "", "`program` to run, with COMMAND as its arguments")
	flags.BoolVarP(&o.noStdin, "no-stdin", "n", false, "leave stdin unread, as a loop that reads it needs")
	flags.BoolVarP(&o.detach, "detach", "d", false, "print the id once the command has started, and go on in the background")
	o.agent.addFlags(command)
	o.access.addFlags(command)
}

func (a *app) readCommandFlags(flags *pflag.FlagSet, o runOptions, args []string, request *run.Request) error {
	request.Args, request.NoStdin, request.KeepStdout, request.Quiet = args, o.noStdin, a.json, a.quiet
	request.Workdir, _ = flags.GetString("workdir")
	if request.OwnBudget = flags.Changed("budget"); o.detach && !o.dryRun {
		request.Detach = a.detacher(request)
	}
	if err := a.readAgentFlags(flags, o.agent, o.multi.multi && !o.multi.Exec, request); err != nil {
		return err
	}
	if request.Program = o.entrypoint; request.Program != "" && request.Prompt == "" && !o.multi.multi {
		request.Args = slices.Insert(args, 0, request.Program)
	}
	return nil
}

func newRun(a *app, name string) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:   name + " [flags] [-- COMMAND [ARG...]]",
		Short: "Run a command, a shell or Claude Code on this checkout in a sandbox",
		Long: `Run a command on this checkout in a sandbox, which is removed when it ends.
With no command, on a terminal, open a shell there. With --prompt, run Claude
Code, whose key stays on this machine. With --multi, run many prompts or commands
side by side, each on a copy of its own, and leave a patch of each.

The checkout is at /workspace, and the command runs as you, in the directory
that matches yours. It has no network and none of your variables, unless you ask.

The exit code is the command's own, or: 124 timed out, 125 our failure or bad
usage, 126 not executable, 127 not found, 128+n killed by signal n. With
--prompt or --multi it is 0 or 1, or 128+n after a signal.`,
		Example: `  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --image node:lts --allow-host @npm -- npm ci
  parallel-cc sandbox-run --memory 1g --timeout 90s -e CI=1 -- ./slow-test.sh
  git diff | parallel-cc sandbox-run -- wc -l
  parallel-cc sandbox-run --prompt "Fix the failing test" --budget 2 --branch auto
  parallel-cc sandbox-run --multi --task-file tasks.txt --max-concurrent 5 --total-budget 20
  parallel-cc sandbox-run --agent claude -- claude
  parallel-cc sandbox-run --detach --name web --publish 3000 -- npm run dev`,
		Annotations:           map[string]string{passesExitCode: "true"},
		DisableFlagsInUseLine: true,
		RunE:                  func(command *cobra.Command, args []string) error { return a.run(command, &options, args) },
	}
	flags := command.Flags()
	flags.SetInterspersed(false) // the flags after the program's name are its own
	a.addSettingFlags(command)
	a.addOutputFlags(command)
	flags.StringVar(&options.repo, "repo", "", "checkout to run on, as a `directory` in it; by default, the one around you")
	flags.StringVar(&options.worktree, "worktree", "", "the same as --repo `directory`")
	flags.BoolVar(&options.noApply, "no-apply", false, "work on a copy, and keep its results for sandbox diff and sandbox apply")
	flags.BoolVar(&options.dryRun, "dry-run", false, "print the plan and prove that the sandbox starts, but run nothing")
	options.addCommandFlags(command)
	options.agent.addDeliveryFlags(command)
	a.addRunSessionFlags(command, &options.session)
	options.multi.addFlags(command)
	command.MarkFlagsMutuallyExclusive("repo", "worktree")
	_ = errors.Join(command.MarkFlagDirname("repo"), command.MarkFlagDirname("worktree"))
	return command
}

func (a *app) run(command *cobra.Command, options *runOptions, args []string) error {
	args, err := a.takeTasks(command, &options.multi, args)
	if help, _ := command.Flags().GetBool("help"); err == nil && help {
		return command.Help()
	}
	if err != nil {
		return err
	}
	if options.detach && !options.dryRun && !a.inBackground {
		return a.goToBackground()
	}
	if err := a.checkMultiFlags(command.Flags(), options.multi); err != nil {
		return err
	}
	s, err := a.locateCheckout(command, *options)
	if err != nil {
		return err
	}
	request := run.Request{Checkout: s.checkout, NoApply: options.noApply, DryRun: options.dryRun}
	if err := a.readCommandFlags(command.Flags(), *options, args, &request); err != nil {
		return err
	}
	var many batch.Options
	if options.multi.multi {
		if many, err = a.readMultiFlags(command.Flags(), options.multi); err != nil {
			return err
		}
	}
	return a.withProvider(s, func(loaded *config.Loaded, chosen provider.Provider) error {
		if request.Config = loaded.For(chosen.Name()); loaded.Provider == provider.Auto && chosen != a.providers[0] {
			a.log.Infof("using the provider %s, since %s; `parallel-cc config set defaultProvider %[1]s` makes that your choice", chosen.Name(), noEngine)
		}
		err := a.readSessionFlags(command.Flags(), options.session, s, chosen, &request)
		if err == nil && request.Container == "" {
			err = a.readAccessFlags(command.Flags(), options.access, &request)
		}
		if err == nil {
			err = a.readWarmFlag(command.Flags(), chosen, &request)
		}
		if err != nil {
			return err
		}
		if many.Request = request; options.multi.multi {
			return a.runBatch(command.Context(), a.runner(s, chosen), many)
		}
		return a.carryOut(command.Context(), a.runner(s, chosen), &request)
	})
}

func (a *app) locateCheckout(command *cobra.Command, options runOptions) (place, error) {
	repo := cmp.Or(options.repo, options.worktree)
	if repo == "" && (command.Flags().Changed("repo") || command.Flags().Changed("worktree")) {
		return place{}, hint.New("--repo is empty", "name a directory, or leave the flag out")
	}
	s, err := a.locate(command, repo)
	if err == nil && repo == "" && (options.session.container == "" || command.Flags().Changed("workspace")) {
		err = s.checkout.RefuseIfBroad()
	}
	return s, err
}

func (a *app) carryOut(ctx context.Context, runner run.Runner, request *run.Request) (err error) {
	if request.Ports, err = forward.Bind(request.Config.Sandbox.Publish); err != nil {
		return err
	}
	defer request.Ports.Close()
	result, err := runner.Run(ctx, *request)
	lingers := err == nil && result.Kept && request.Detach != nil && request.Ports != nil
	a.atExit = result.Close
	if err = a.printRun(*request, result, err, lingers); !lingers {
		return err
	}
	result.Close()
	return linger(ctx, runner, *request, result)
}

func (a *app) printRun(request run.Request, result run.Result, err error, lingers bool) error {
	if name := called(result.Session, request.Name); result.Kept && (request.Detach == nil || err != nil) {
		defer a.log.Tipf("the sandbox is kept: `parallel-cc sandbox exec %s` enters it, and `parallel-cc sandbox kill %[1]s` removes it", name)
		if request.Ports != nil {
			defer a.log.Tipf("its ports are no longer forwarded; `parallel-cc sandbox port %s PORT` does that", name)
		}
	}
	switch {
	case err != nil:
		return err
	case request.DryRun:
		return a.printPlan(result, request.Checkout.Top)
	case !result.Idle:
		return a.printOutcome(request, result)
	case !lingers:
		a.printStarted(a.streams.Out, request, result)
	}
	return nil
}
