package run

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// Command is a command with every choice made. It is the part of a job that a run and an exec have in common.
type Command struct {
	Checkout workspace.Checkout
	// Args is the program and its arguments. Empty means a shell.
	Args []string
	// Prompt, unless it is empty, is given to the agent on stdin.
	Prompt string
	// Workdir is an absolute path in the sandbox.
	Workdir string
	// Timeout is zero for none.
	Timeout  time.Duration
	TTY      bool
	NoStdin  bool
	Detached bool
	// JSON sends the command's stdout to stderr.
	JSON bool

	// settings are the user's, with whatever a template, a container or an existing sandbox overrides.
	settings config.Config
	env      environment
	access   egress.Options
	// inherited and descriptors are what the command takes over from this process, besides variables.
	inherited   *tunnel.Inherited
	descriptors []client.Descriptor
	// credentialFiles are the resolved paths of the host's files that hold the credentials which access keeps out.
	credentialFiles []string
	// hourlyRate is what the sandbox costs, in US dollars.
	hourlyRate float64
	script     scriptSupport
}

// usesModel reports whether the command has access to the model, and so counts as an agent.
func (c Command) usesModel() bool { return c.access.Model != nil }

// CostsMoney reports whether the command uses the model, or a sandbox that is paid for by the hour.
func (c Command) CostsMoney() bool { return c.usesModel() || c.hourlyRate > 0 }

// programName returns the base name of the program, which unlike the arguments is safe to store. It is "" for a shell.
func (c Command) programName() string {
	if len(c.Args) == 0 {
		return ""
	}
	return path.Base(c.Args[0])
}

// commandRequest is what resolveCommand needs to know besides the user's options.
type commandRequest struct {
	// options.Config has the effective settings. options.Args and options.Prompt are ignored.
	options  CommandOptions
	provider provider.Provider
	args     []string
	prompt   string
	// usesModel is true for any prompt.
	usesModel bool
	// mayBeIdle allows neither a command nor a terminal.
	mayBeIdle bool
	// sharedGateway means that the sandbox may have other gateways while this command runs.
	sharedGateway bool
	// needsNetwork opens a gateway even if the command asks for none of its services.
	needsNetwork bool
	// templateEnv holds the variables of a template. inheritedNames names those that the sandbox was created with.
	templateEnv    []string
	inheritedNames []string
	// inContainer means that the command runs in a container of the user's own.
	inContainer bool
	// isBatch means that the command stands for all the tasks of a batch.
	isBatch bool
}

func (r Runner) resolveCommand(ctx context.Context, request commandRequest) (Command, error) {
	options := request.options
	command := Command{
		Checkout:   options.Checkout,
		Args:       request.args,
		Prompt:     request.prompt,
		Workdir:    sandboxWorkdir(options.Checkout, options.Config.Sandbox.Workdir),
		Timeout:    commandTimeout(options.Config, request.prompt != ""),
		NoStdin:    options.NoStdin || options.Detach || request.prompt != "",
		Detached:   options.Detach,
		JSON:       options.JSON,
		settings:   options.Config,
		hourlyRate: request.provider.Capabilities().HourlyRate,
	}
	command.TTY = r.wantsTerminal(command)
	if len(command.Args) == 0 && !command.TTY && !request.mayBeIdle {
		return Command{}, hint.New("no command was given, and a shell needs a terminal",
			"put the command after --, for example `-- make test`")
	}
	if options.Given.Has("budget") && !request.usesModel && command.hourlyRate == 0 {
		return Command{}, needsModelError("budget")
	}
	request.options.Config.Sandbox.Env = r.expandPatterns(options.Config.Sandbox.Env)
	command.env = r.resolveEnvironment(request)
	command, err := r.withScriptSupport(command, request)
	if err != nil {
		return Command{}, err
	}
	command.inherited = r.resolveInherited(request, command.env)
	command.descriptors, err = r.resolveDescriptors(request, command)
	if err != nil {
		return Command{}, err
	}
	command.access, err = r.resolveAccess(ctx, request)
	if err != nil {
		return Command{}, err
	}
	command.credentialFiles = credentialFiles(r.Env, request)
	return command, nil
}

// commandArgs returns the arguments of a single command, or of the agent that carries out a prompt.
func commandArgs(options CommandOptions, isPrompt bool) []string {
	if isPrompt {
		settings := options.Config.Agent
		program := cmp.Or(options.Entrypoint, agent.Program)
		return slices.Concat([]string{program}, agent.Args(settings.Model), settings.Args, options.Args)
	}
	if options.Script.Shell {
		return shellLineArgs(options)
	}
	if options.Entrypoint != "" {
		return slices.Concat([]string{options.Entrypoint}, options.Args)
	}
	return options.Args
}

func sandboxWorkdir(checkout workspace.Checkout, workdir string) string {
	if path.IsAbs(workdir) {
		return path.Clean(workdir)
	}
	return path.Join(checkout.Dir, workdir)
}

// commandTimeout gives a prompt a timeout by default, because nobody watches an agent that has stalled.
func commandTimeout(settings config.Config, isPrompt bool) time.Duration {
	if isPrompt && !settings.Sandbox.TimeoutSet {
		return cmp.Or(settings.Agent.Timeout, config.PromptTimeout)
	}
	return settings.Sandbox.Timeout
}

func (r Runner) wantsTerminal(command Command) bool {
	if mode := command.settings.Sandbox.TTY; mode != config.TTYAuto {
		return mode == config.TTYAlways && command.Prompt == ""
	}
	if command.NoStdin {
		return false
	}
	// The jobs of `make -j` share one terminal, and cannot each put it in raw mode.
	if len(command.Args) > 0 && isUnderMake(r.Env) {
		return false
	}
	return terminal.IsTerminal(r.Streams.In) && terminal.IsTerminal(r.Streams.Out) &&
		terminal.IsTerminal(r.commandStreams(command).Out)
}

func isUnderMake(env hostenv.Env) bool {
	_, isSet := env.Lookup("MAKELEVEL")
	return isSet
}

// commandStreams returns the user's streams as a command sees them.
func (r Runner) commandStreams(command Command) terminal.Streams {
	streams := r.Streams
	if command.JSON && !command.Detached {
		streams.Out = streams.Err
	}
	return streams
}
