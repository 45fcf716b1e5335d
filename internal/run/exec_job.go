package run

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// ExecJob is a command for an existing sandbox, with every choice made.
type ExecJob struct {
	Command
	handle *sandbox.Handle
	// kept is the sandbox's stored description, or the zero value if the sandbox is not shared.
	kept     session.Kept
	envFiles []string
}

// ResolveExec is Resolve for a command in an existing sandbox. It waits until that sandbox is ready. Of the options'
// settings, those of the command count, and those of a sandbox do not.
func (r Runner) ResolveExec(ctx context.Context, handle *sandbox.Handle, options CommandOptions) (ExecJob, error) {
	isPrompt := options.Prompt != ""
	if err := options.validateAgentFlags(isPrompt); err != nil {
		return ExecJob{}, err
	}
	handle = handle.WithLockTimeout(lockTimeout(commandTimeout(options.Config, isPrompt)))
	if err := handle.WaitReady(ctx); err != nil {
		return ExecJob{}, err
	}
	if err := checkExecUser(ctx, options, handle); err != nil {
		return ExecJob{}, err
	}
	job := ExecJob{handle: handle}
	if handle.Kept != nil {
		job.kept = *handle.Kept
	}
	var err error
	options.Config, err = inheritSettings(options, handle)
	if err != nil {
		return ExecJob{}, err
	}
	options.Config.Sandbox.AllowHosts, err = withAddedHosts(options.Config.Sandbox.AllowHosts, handle.Dir())
	if err != nil {
		return ExecJob{}, err
	}
	options.Checkout, err = checkoutIn(handle, options.Checkout)
	if err != nil {
		return ExecJob{}, err
	}
	job.envFiles, _ = splitEnvFiles(options)
	job.Command, err = r.resolveCommand(ctx, commandRequest{
		options:        options,
		provider:       handle.Manager().Provider,
		args:           commandArgs(options, isPrompt),
		prompt:         options.Prompt,
		usesModel:      isPrompt || options.Given.Has("agent"),
		sharedGateway:  true,
		inheritedNames: job.kept.Variables,
	})
	return job, err
}

// inheritSettings puts the sandbox's own settings in place of those from config files. Flags still override them.
func inheritSettings(options CommandOptions, handle *sandbox.Handle) (config.Config, error) {
	inherited := options.Config
	settings := &inherited.Sandbox
	settings.Image = handle.Image
	settings.Network = handle.Network
	settings.Workdir = options.Workdir
	settings.Env = slices.DeleteFunc(slices.Clone(settings.Env), func(v config.Variable) bool { return !v.FromFlag })
	kept := handle.Kept
	if kept == nil {
		return inherited, nil
	}
	settings.Workdir = cmp.Or(options.Workdir, kept.Workdir)
	if !options.Given.Has("budget") {
		inherited.Budget.PerSessionDefault = kept.Budget
	}
	if len(kept.Hosts) == 0 {
		return inherited, nil
	}
	hosts, err := allow.Parse(strings.Join(kept.Hosts, " "))
	settings.AllowHosts = slices.Concat(hosts, settings.AllowHosts)
	return inherited, err
}
