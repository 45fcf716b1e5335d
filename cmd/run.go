package cmd

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/sandbox/pool"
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

// commandOptions returns the options that a run and an exec have in common, except for the settings and the checkout.
func (a *app) commandOptions(flags *pflag.FlagSet, o runOptions, args []string) (run.CommandOptions, error) {
	options := run.CommandOptions{
		Args:       args,
		Entrypoint: o.entrypoint,
		Agent:      o.agent.agent,
		NoStdin:    o.noStdin,
		Detach:     o.detach,
		JSON:       a.json,
		Quiet:      a.quiet,
		Access:     run.AccessOptions(o.access),
	}
	flags.Visit(func(flag *pflag.Flag) { options.Given = append(options.Given, flag.Name) })
	options.Workdir, _ = flags.GetString("workdir")
	var err error
	options.Prompt, err = a.readPrompt(flags, o.agent)
	return options, err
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
	commandOptions, err := a.commandOptions(command.Flags(), *options, args)
	if err != nil {
		return err
	}
	request := run.Options{
		CommandOptions: commandOptions,
		Name:           options.session.name,
		Keep:           options.session.keep || options.session.noCleanup,
		Container:      options.session.container,
		Template:       options.session.template,
		NoApply:        options.noApply,
		DryRun:         options.dryRun,
		Delivery:       options.agent.delivery,
	}
	request.Checkout = s.checkout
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
		runner := a.runner(s, chosen)
		runner.Launcher = pool.ProcessLauncher{
			Env:              a.env,
			State:            s.store,
			ProviderSettings: func() string { return loaded.ProviderSettings(chosen.Name()) },
		}
		if many.Run = request; options.multi.multi {
			return a.runBatch(command.Context(), runner, many)
		}
		return a.runOne(command.Context(), runner, request)
	})
}

func (a *app) locateCheckout(command *cobra.Command, options runOptions) (place, error) {
	repo := cmp.Or(options.repo, options.worktree)
	if repo == "" && (command.Flags().Changed("repo") || command.Flags().Changed("worktree")) {
		return place{}, hint.New("--repo is empty", "name a directory, or leave the flag out")
	}
	s, err := a.locate(command, repo)
	if err == nil && repo == "" && (options.session.container == "" || command.Flags().Changed("workspace")) {
		err = s.checkout.RefuseHomeDir()
	}
	return s, err
}

// runView is what the output about a run or an exec needs to know of its job.
type runView struct {
	run.Command
	name          string
	keep, gitLive bool
}

func (a *app) runOne(ctx context.Context, runner run.Runner, options run.Options) error {
	job, err := runner.Resolve(ctx, options)
	if err != nil {
		return err
	}
	view := runView{Command: job.Command, name: options.Name, keep: job.Sandbox.Lifetime == sandbox.Kept, gitLive: job.Delivery.Publishes()}
	source := a.signals.Listen()
	result, err := runner.Run(ctx, job, a.caller(source, view))
	source.Close()
	a.atExit = result.Close
	if err = a.printRun(job, view, result, err); !result.KeepsForwarding() {
		return err
	}
	source = a.signals.Listen()
	defer source.Close()
	return runner.ForwardKept(ctx, job, result, a.caller(source, view))
}

func (a *app) printRun(job run.Job, view runView, result run.Result, err error) error {
	if name := called(result.Session, view.name); result.Changes.Kept && (!job.Detached || err != nil) {
		defer a.log.Tipf("the sandbox is kept: `parallel-cc sandbox exec %s` enters it, and `parallel-cc sandbox kill %[1]s` removes it", name)
		if len(result.Ports) > 0 {
			defer a.log.Tipf("its ports are no longer forwarded; `parallel-cc sandbox port %s PORT` does that", name)
		}
	}
	switch {
	case err != nil:
		return err
	case job.Sandbox.DryRun:
		return a.printPlan(result, job.Checkout.Top)
	case !job.Idle || result.Reason != "":
		return a.printOutcome(view, result)
	case !result.KeepsForwarding():
		a.printStarted(a.streams.Out, view, result)
	}
	return nil
}
