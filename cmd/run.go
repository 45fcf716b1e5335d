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
	delivery        deliver.Options
	batch           batchOptions
}

const runHelp = `Run a command on this checkout in a sandbox, which is removed when it ends.
With no command, on a terminal, open a shell there. With --prompt, run
%s, whose key stays on this machine. With --multi, run many prompts
or commands side by side, each on a copy of its own, and leave a patch of each.

The checkout is at /workspace, and the command runs as you, in the directory
that matches yours. It has no network and none of your variables, unless you ask.

The exit code is the command's own, or: 124 timed out, 125 our failure or bad
usage, 126 not executable, 127 not found, 128+n killed by signal n. With
--prompt or --multi it is 0 or 1, or 128+n after a signal.`

const runExamples = `  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --image node:lts --allow-host @npm -- npm ci
  parallel-cc sandbox-run --memory 1g --timeout 90s -e CI=1 -- ./slow-test.sh
  git diff | parallel-cc sandbox-run -- wc -l
  parallel-cc sandbox-run --prompt "Fix the failing test" --budget 2 --branch auto
  parallel-cc sandbox-run --multi --task-file tasks.txt --max-concurrent 5 --total-budget 20
  parallel-cc sandbox-run --agent ` + agent.Program + ` -- ` + agent.Program + `
  parallel-cc sandbox-run --detach --name web --publish 3000 -- npm run dev`

func newRunCommand(p process, name string, runF func(context.Context, process, runOptions) error) *cobra.Command {
	var options runOptions
	command := &cobra.Command{
		Use:                   name + " [flags] [-- COMMAND [ARG...]]",
		Short:                 "Run a command, a shell or " + agent.Name + " on this checkout in a sandbox",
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
			options.complete(command.Flags(), args)
			return runF(command.Context(), p, options)
		},
	}
	options.addFlags(p, command)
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

	flags.StringVar(&o.repo, "repo", "", "checkout to run on, as a `directory` in it; by default, the one around you")
	flags.StringVar(&o.repo, "worktree", "", "the same as --repo `directory`")
	command.MarkFlagsMutuallyExclusive("repo", "worktree")
	_ = command.MarkFlagDirname("repo") // It fails only for a flag that is not defined.
	_ = command.MarkFlagDirname("worktree")

	flags.BoolVar(&o.noApply, "no-apply", false,
		"work on a copy, and keep its results for sandbox diff and sandbox apply")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the plan and prove that the sandbox starts, but run nothing")
	flags.StringVar(&o.name, "name", "", "`name` by which other commands can find the sandbox")
	flags.BoolVar(&o.keep, "keep", false, "leave the sandbox running afterwards, for sandbox exec")
	flags.BoolVar(&o.noCleanup, "no-cleanup", false, "the same as --keep")
	flags.StringVar(&o.container, "container", "",
		"run in a container of your own, by `name`, which is not hardened and is left as it is")
	flags.StringVar(&o.template, "use-template", "", "set the sandbox up with the template of this `name`")
	completeFlag(command, "use-template", templateNames(p))
}

func addDeliveryFlags(command *cobra.Command, o *deliver.Options) {
	flags := command.Flags()
	flags.StringVar(&o.Branch, "branch", "",
		"commit the result to the branch of this `name`, or with auto, to a new one")
	completeFlag(command, "branch", words(deliver.AutoBranch))
	flags.BoolVar(&o.GitLive, "git-live", false,
		"commit the result, push it, and open a pull request, with GITHUB_TOKEN")
	flags.StringVar(&o.Target, "target-branch", "",
		"`branch` that the pull request is for; the remote's default branch if not given")
	flags.BoolVar(&o.IncludeUncommitted, "include-uncommitted", false,
		"commit your own uncommitted changes with the result, except secrets")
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
	if o.repo == "" && o.given.Has("repo", "worktree") {
		return loader{}, hint.New("--repo is empty", "name a directory, or leave the flag out")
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
