package run

import (
	"cmp"
	"context"
	"fmt"

	"parallel-cc/internal/config"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/pkgconfig"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pattern"
)

// Job is a run with every choice made. Nothing changes a Job after Resolve has returned it.
type Job struct {
	Command
	Sandbox  sandbox.Spec
	Delivery deliver.Plan
	// Idle means that the sandbox is only started, and that no command runs in it.
	Idle bool

	// setup is nil without a template.
	setup *templateSetup
	// tasks is nil unless the job is what the tasks of a batch share.
	tasks *taskCommands
}

// Resolve applies every rule that decides what a run does, and refuses whatever it can before anything is created. It
// reads credentials, and may ask the user about an SSH key.
func (r Runner) Resolve(ctx context.Context, options Options) (Job, error) {
	if err := options.Validate(); err != nil {
		return Job{}, err
	}
	if options.Given.Has("target-branch") && !options.Delivery.GitLive {
		r.Log.Warnf("--target-branch is ignored without --git-live")
	}
	options = withImpliedOptions(r.withAuditSettings(options))
	options, err := withHostPaths(options, r.Env.Get("PWD"))
	if err != nil {
		return Job{}, err
	}
	setup, err := r.resolveTemplate(options)
	if err != nil {
		return Job{}, err
	}
	if setup != nil {
		options.Config.Sandbox.Image = setup.image
		options.Config.Sandbox.Pull = setup.pull
	}
	job := Job{setup: setup, tasks: newTaskCommands(options)}
	job.Sandbox, err = r.resolveSandbox(options)
	if err != nil {
		return Job{}, err
	}
	request := r.newCommandRequest(options, job)
	job.Delivery, err = r.resolveDelivery(options, request)
	if err != nil {
		return Job{}, err
	}
	job.Command, err = r.resolveCommand(ctx, request)
	if err != nil {
		return Job{}, err
	}
	job.Idle = options.DryRun || (options.Keep && len(job.Args) == 0 && !job.TTY)
	job.Sandbox = describeCommand(job.Sandbox, job.Command)
	return job, nil
}

// withImpliedOptions returns the options with the values that other options imply.
func withImpliedOptions(options Options) Options {
	options.Detach = options.Detach && !options.DryRun
	settings := &options.Config.Sandbox
	switch {
	case options.Container != "":
		// The settings that describe a new sandbox do not apply. The flags among them have been refused.
		settings.AllowHosts = nil
		settings.Network = "the container's"
		if !options.Given.Has("user") {
			settings.User = ""
		}
		settings.Workspace = config.WorkspaceAuto
		if options.Given.Has("workspace") {
			settings.Workspace = config.WorkspaceCopy
		}
	case !options.Given.Has("keep", "no-cleanup") && !options.DryRun:
		// A detached run without a command would otherwise remove its sandbox at once.
		options.Keep = options.Keep || !settings.AutoCleanup || (options.Detach && !options.hasCommand())
	}
	if options.Batch != nil {
		options.Detach = false // The batch goes to the background, and its tasks report to it as usual.
		options.NoStdin = true
		settings.TTY = config.TTYNever
		settings.Workspace = config.WorkspaceCopy
	}
	return options
}

// resolveSandbox returns the sandbox's spec, except for the fields that describeCommand sets.
func (r Runner) resolveSandbox(options Options) (sandbox.Spec, error) {
	settings := options.Config.Sandbox
	p := r.Sandboxes.Provider
	if options.Keep && settings.TimeoutSet && settings.Timeout > 0 && p.Features().Hibernator == nil {
		err := hint.New("the "+p.Name()+" provider cannot stop a kept sandbox without losing its files",
			"use --timeout 0 with --keep, and pass --timeout to each `parallel-cc sandbox exec` instead")
		return sandbox.Spec{}, &provider.SettingError{Setting: "timeout", Err: err}
	}
	warm, err := r.resolveWarm(options)
	if err != nil {
		return sandbox.Spec{}, err
	}
	rules, err := r.resolveRules(options)
	if err != nil {
		return sandbox.Spec{}, err
	}
	rules.Audit = options.Audit != nil
	spec := sandbox.Spec{
		Shape: sandbox.Shape{
			Checkout: options.Checkout.Top,
			Settings: options.Config.Spec(),
			NoCache:  settings.NoCache,
			Agent:    options.UsesModel(),
			Workspace: sandbox.WorkspaceSpec{
				Mode:        settings.Workspace,
				NoApply:     options.NoApply,
				Rules:       rules,
				Mounts:      settings.Mounts,
				GitIdentity: gitsync.Identity{Name: settings.GitUser, Email: settings.GitEmail},
			},
		},
		Description: sandbox.Description{
			Name:     options.Name,
			Detached: options.Detach,
			// A run has a log if nobody may be watching it, or if the user may want to look back.
			Logged: options.Keep || (!options.DryRun && (options.UsesModel() || options.Detach)),
		},
		DryRun: options.DryRun,
		Warm:   warm,
	}
	spec.PNPMStore = pkgconfig.PNPMStore(r.Env, options.Checkout.Top)
	spec.Settings.HostPaths = options.hostPaths
	switch {
	case options.Container != "":
		spec.Container = &sandbox.Container{
			Name:        options.Container,
			Workdir:     options.Workdir,
			CheckoutDir: options.Checkout.Dir,
		}
	case options.Keep:
		spec.Lifetime = sandbox.Kept
	case options.Detach:
		spec.Lifetime = sandbox.Detached
	}
	return spec, nil
}

// resolveRules adds the values of --hide and --show to the patterns from config files.
func (r Runner) resolveRules(options Options) (workspace.Rules, error) {
	settings := options.Config.Sandbox
	top := options.Checkout.Top
	hide, unmatched, err := pattern.WithHideFlags(top, settings.Hide, settings.HideFlags)
	if err != nil {
		return workspace.Rules{}, err
	}
	show, err := pattern.WithShowFlags(top, settings.Show, settings.ShowFlags)
	if err != nil {
		return workspace.Rules{}, err
	}
	for _, text := range unmatched {
		r.Log.Warnf("--hide %q matches nothing in %s", text, top)
	}
	envFiles, _ := splitEnvFiles(options.CommandOptions)
	exclude := options.Config.UploadIgnorePatterns
	return workspace.Rules{Hide: hide, Show: show, Exclude: exclude, EnvFiles: envFiles}, nil
}

// resolveWarm returns nil for a run that uses no warm sandbox.
func (r Runner) resolveWarm(options Options) (*sandbox.WarmOptions, error) {
	settings := options.Config.Sandbox
	var obstacle string
	switch p := r.Sandboxes.Provider; {
	case settings.Warm == 0 || options.DryRun:
		return nil, nil
	case p.Features().Pool == nil:
		obstacle = "the " + p.Name() + " provider"
	case options.Keep || options.Detach || options.Container != "" || options.Batch != nil:
		obstacle = "--keep, --detach, --container or --multi"
	case settings.Pull == provider.PullAlways:
		obstacle = "--pull always"
	default:
		return &sandbox.WarmOptions{Duration: settings.Warm, Launcher: r.Launcher}, nil
	}
	if options.Given.Has("warm") {
		return nil, hint.New("--warm cannot be used with "+obstacle, "remove --warm")
	}
	return nil, nil
}

func (r Runner) newCommandRequest(options Options, job Job) commandRequest {
	request := commandRequest{
		options:       options.CommandOptions,
		provider:      r.Sandboxes.Provider,
		args:          commandArgs(options.CommandOptions, options.isPrompt()),
		prompt:        options.Prompt,
		usesModel:     options.UsesModel(),
		mayBeIdle:     options.DryRun || options.Keep,
		sharedGateway: job.Sandbox.Lifetime.IsShared() || job.setup.hasCommands(),
		needsNetwork:  options.Delivery.GitLive,
		inContainer:   options.Container != "",
		isBatch:       options.Batch != nil,
	}
	if job.tasks != nil {
		request.args, request.prompt = job.tasks.commandFor(options.Batch.FirstTask)
	}
	if job.setup != nil {
		request.templateEnv = job.setup.template.Environment.List()
	}
	return request
}

func (r Runner) resolveDelivery(options Options, request commandRequest) (deliver.Plan, error) {
	// A command is described by its program alone, because its arguments may be secret.
	task := cmp.Or(request.prompt, Command{Args: request.args}.programName(), "shell")
	if options.Batch != nil {
		task = options.Batch.FirstTask
	}
	info := deliver.RunInfo{
		Task:         task,
		NoApply:      options.NoApply,
		BranchPrefix: request.provider.Capabilities().BranchPrefix,
	}
	return deliver.NewPlan(options.Delivery, info, r.Env)
}

// describeCommand returns spec with the fields that depend on the command.
func describeCommand(spec sandbox.Spec, command Command) sandbox.Spec {
	const maxPrompt = 1000 // characters
	spec.Workdir = command.Workdir
	spec.Settings.Timeout = command.Timeout
	spec.Workspace.Credentials = command.credentialFiles
	spec.Description.Program = command.programName()
	if command.Prompt != "" {
		prompt := secret.NewMasker(command.env.secrets()).Mask(command.Prompt)
		spec.Description.Prompt = fmt.Sprintf("%.*s", maxPrompt, prompt)
	}
	return spec
}
