package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/batch"
	"parallel-cc/internal/config"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/workspace"
)

// runOptions are the options of sandbox-run.
type runOptions struct {
	commandOptions
	output   outputFlags
	settings *pflag.FlagSet
	// repo is the value of --repo or of its other name, --worktree.
	repo                      string
	name, container, template string
	// keep and noCleanup are two names of one option.
	keep, noCleanup bool
	noApply, dryRun bool
	audit           auditFlag
	delivery        deliver.Options
	batch           batchOptions
}

const runHelp = `Run a command on your checkout in a new sandbox, which is removed when the
command ends. With no command, on a terminal, open a shell. With --prompt, run
%s, whose API key stays on the host. With --multi, run a batch of prompts or
commands in parallel, and save a patch for each.

The checkout is at /workspace. The command runs as your user, in the same
subdirectory that you are in. Its changes and commits are applied to the
checkout unless you pass --no-apply. It has no network access unless you pass
--allow-host or --network. Of your environment variables, it gets only those for
the terminal and the locale, and those that you pass with --env.

Flags must come before COMMAND. Everything after COMMAND is passed to it.

The exit code is that of the command, or one of these:

  124    the command timed out
  125    parallel-cc failed, or was used incorrectly
  126    the command is not executable
  127    the command was not found
  128+n  the command was killed by signal n

With --prompt or --multi, the exit code is 0 or 1, or 128+n after signal n.`

const runExamples = `  # Run the tests, with no network access
  parallel-cc sandbox-run -- make test

  # Choose an image, and allow the npm registry
  parallel-cc sandbox-run --image node:lts --allow-host @npm -- npm ci

  # Have the agent fix a test on a new branch, for up to about $2
  parallel-cc sandbox-run --prompt "Fix the tests" --branch auto --budget 2

  # Review the changes before they are applied to the checkout
  parallel-cc sandbox-run --no-apply --name fix --prompt "Fix the tests"
  parallel-cc sandbox diff fix
  parallel-cc sandbox apply fix

  # Use the agent interactively
  parallel-cc sandbox-run --agent ` + agent.Program + ` -- ` + agent.Program + `

  # Start a server in the background, and forward its port
  parallel-cc sandbox-run --detach --name web --publish 3000 -- npm run dev

  # Run one agent for each line of a file
  parallel-cc sandbox-run --multi --task-file tasks.txt --total-budget 20`

func newRunCommand(p process, name string, runF func(context.Context, process, runOptions) error) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:                   name + " [flags] [-- COMMAND [ARG...]]",
		Short:                 "Run a command, a shell or " + agent.Name + " in a new sandbox",
		Long:                  fmt.Sprintf(runHelp, agent.Name),
		Example:               runExamples,
		Annotations:           map[string]string{passesExitCode: "true"},
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, args []string) error {
			args, err := options.batch.takeTasks(command, p.args, args)
			if err != nil {
				return err
			}
			if boolFlag(command.Flags(), "help") { // Cobra has not seen a --help that follows the tasks.
				return command.Help()
			}
			if err := applyDockerFlags(command.Flags()); err != nil {
				return err
			}
			options.complete(command.Flags(), args)
			return runF(command.Context(), p, options)
		},
	}
	options.addFlags(p, command)
	addDockerFlags(command)
	addRunCompletions(p, command)
	return command
}

func (o *runOptions) addFlags(p process, command *cobra.Command) {
	flags := command.Flags()
	o.settings = flags
	addSettingFlags(command)
	o.output.addFlags(command)
	o.commandOptions.addFlags(command)
	o.batch.addFlags(command)
	addDeliveryFlags(command, &o.delivery)

	flags.StringVar(&o.repo, "repo", "", repoUsage)
	flags.StringVar(&o.repo, "worktree", "", "same as --repo `DIRECTORY`")
	_ = command.MarkFlagDirname("repo") // It fails only for a flag that is not defined.
	_ = command.MarkFlagDirname("worktree")

	flags.BoolVar(&o.noApply, "no-apply", false,
		"work on a copy of the checkout, and leave the changes pending for review")
	addDetails(flags, "no-apply", "Review the changes with `sandbox diff`, and apply them with `sandbox apply`.")
	o.audit.addTo(flags)
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the plan and check that the sandbox starts, but run nothing")
	addDetails(flags, "dry-run", "The sandbox is removed again, unless --keep is given.")
	flags.StringVar(&o.name, "name", "", "give the sandbox a `name` to use in place of its ID")
	addDetails(flags, "name", "A name has up to 63 letters, digits, underscores, dots and hyphens, and is not "+
		"case-sensitive. In a batch, the tasks are named NAME-1, NAME-2 and so on.")
	flags.BoolVar(&o.keep, "keep", false, "keep the sandbox running after the command ends")
	addDetails(flags, "keep", "Use the sandbox with `sandbox exec`, and remove it with `sandbox kill`. With no "+
		"command and no terminal, the sandbox is only created, and its ID is printed. With --timeout, the whole "+
		"sandbox stops that long after it started, and its files are kept.")
	flags.BoolVar(&o.noCleanup, "no-cleanup", false, "same as --keep")
	flags.StringVar(&o.container, "container", "",
		"run in the existing container with this `name`, without any sandbox restrictions")
	addDetails(flags, "container", "The container must be running. It is not stopped, reconfigured or removed, "+
		"and it gets the checkout only with `--workspace copy`.")
	flags.StringVar(&o.template, "use-template", "", "prepare the sandbox with the template of this `name`")
	completeFlag(command, "use-template", templateNames(p))
}

func addDeliveryFlags(command *cobra.Command, o *deliver.Options) {
	flags := command.Flags()
	flags.StringVar(&o.Branch, "branch", "",
		"commit the changes to the branch with this `name`; auto creates a new branch")
	addDetails(flags, "branch", "The branch is created if it does not exist. The changes are committed only if the "+
		"command succeeds. In a batch, each task gets the branch NAME-task-N.")
	completeFlag(command, "branch", words(deliver.AutoBranch))
	flags.BoolVar(&o.GitLive, "git-live", false,
		"commit the changes, push them, and open a GitHub pull request")
	addDetails(flags, "git-live", "This needs GITHUB_TOKEN, and implies `--branch auto` unless you name a branch.")
	flags.StringVar(&o.Target, "target-branch", "",
		"base `branch` of the pull request (default: the remote's default branch)")
	flags.BoolVar(&o.IncludeUncommitted, "include-uncommitted", false,
		"also commit your own uncommitted changes, except to secret files")
}

// runSandbox runs one command or a batch.
func runSandbox(ctx context.Context, p process, o runOptions) error {
	if o.detach && !o.dryRun && !p.inBackground {
		return p.restartInBackground()
	}
	if err := batch.CheckFlags(o.given, o.batch.flagValues(o.settings), p.log); err != nil {
		return err
	}
	l, err := o.newLoader(p)
	if err != nil {
		return err
	}
	request, err := o.request(p, l.checkout)
	if err != nil {
		return err
	}
	batchRequest, err := o.batch.request(p, o.given)
	if err != nil {
		return err
	}
	return l.withProviders(func(settings *config.Loaded, manager sandbox.Manager) error {
		announceFallback(p.log, settings, manager)
		providerName := manager.Provider.Name()
		request.Config = settings.For(providerName)
		runner := p.runner(manager)
		runner.Launcher = pool.ProcessLauncher{
			Env:              p.env,
			State:            l.state,
			ProviderSettings: func() string { return settings.ProviderSettings(providerName) },
		}
		if !o.batch.multi {
			return runSingle(ctx, p, p.output(o.output), runner, request)
		}
		batchRequest.Run = request
		return runBatch(ctx, p, p.output(o.output), runner, batchRequest)
	})
}

// newLoader finds the checkout to run on.
func (o runOptions) newLoader(p process) (loader, error) {
	if o.given.Has("repo") && o.given.Has("worktree") {
		return loader{}, hint.New("--repo cannot be used with --worktree",
			"remove one; they are two names for the same flag")
	}
	if o.repo == "" && o.given.Has("repo", "worktree") {
		return loader{}, hint.New("--repo is empty", "give a directory, or remove the flag")
	}
	runsPrompts := o.hasPrompt() || (o.batch.multi && !o.batch.exec)
	return newLoader(p, o.output, scope{repo: o.repo, flags: o.settings, prompt: runsPrompts})
}

// request returns the options for the run package, without the settings. It reads the prompt's file, if there is one.
func (o runOptions) request(p process, checkout workspace.Checkout) (run.Options, error) {
	command, err := o.commandOptions.request(p, o.output, checkout)
	if err != nil {
		return run.Options{}, err
	}
	return run.Options{
		CommandOptions: command,
		Name:           o.name,
		Keep:           o.keep || o.noCleanup,
		Container:      o.container,
		Template:       o.template,
		NoApply:        o.noApply,
		Audit:          o.audit.options(o.settings),
		DryRun:         o.dryRun,
		Delivery:       o.delivery,
	}, nil
}

// runSingle performs a run that is not a batch.
func runSingle(ctx context.Context, p process, out output, runner run.Runner, request run.Options) error {
	job, err := runner.Resolve(ctx, request)
	if err != nil {
		return err
	}
	report := runReport{out: out, job: job, name: request.Name}
	onDetach := report.detachFrom(p.streams)

	source := p.signals.Listen()
	result, err := runner.Run(ctx, job, run.Caller{Signals: source, OnDetach: onDetach})
	source.Close()
	p.atExit.add(result.Close)
	err = report.print(result, err)
	if !result.KeepsForwarding() {
		return err
	}

	// The run has been reported in its log. Only its ports keep this detached process alive.
	source = p.signals.Listen()
	defer source.Close()
	return runner.ForwardKept(ctx, job, result, run.Caller{Signals: source, OnDetach: onDetach})
}
