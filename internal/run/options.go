package run

import (
	"slices"

	"parallel-cc/internal/config"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace"
)

// Flags holds the names of the flags that the user gave, without dashes. Several rules depend on it: a flag that cannot
// be obeyed is refused, while the same value from a config file is just a default for the runs that can obey it.
type Flags []string

// Has reports whether the user gave any of the named flags.
func (f Flags) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(f, name) })
}

// CommandOptions is what the user asked of a command, whether in a new sandbox or in an existing one.
type CommandOptions struct {
	Config   config.Config
	Checkout workspace.Checkout
	Given    Flags
	// Args is the program and its arguments. Empty means a shell. With a prompt, they are arguments for the agent.
	Args []string
	// Entrypoint is a program to put before Args. With a prompt, it replaces the agent's program.
	Entrypoint string
	Prompt     string
	// Agent is the value of --agent, which gives a command the same access to the model as a prompt has.
	Agent string
	// Workdir is the value of --workdir alone. Config also has the value from a config file.
	Workdir string
	NoStdin bool
	// Detach sends the command's output only to the session's log.
	Detach bool
	// JSON reserves stdout for a JSON document: the command's stdout goes to stderr, and no question is asked.
	JSON bool
	// Quiet holds back the output of a template's set-up, unless that fails.
	Quiet  bool
	Access AccessOptions
	Script ScriptOptions
}

// AccessOptions are the options that lend a sandbox one of the user's credentials.
type AccessOptions struct {
	// SSHKey is the path of a private key. ConfirmSSHKey agrees to its use without a question.
	SSHKey        string
	ConfirmSSHKey bool
	NPMToken      string
}

// Options is what the user asked of a run.
type Options struct {
	CommandOptions
	Name string
	// Keep leaves the sandbox running. With no command and no terminal, nothing is run in it.
	Keep bool
	// Container names a container of the user's own to run in.
	Container string
	// Template names the template that sets up the sandbox.
	Template string
	// NoApply works on a copy of the checkout, and leaves the changes pending for review.
	NoApply bool
	// Audit is set if the command is untrusted: nothing of it takes effect, and a report says what it did.
	Audit *AuditOptions
	// DryRun starts the sandbox, and runs nothing in it.
	DryRun   bool
	Delivery deliver.Options
	// Batch is set if the options are those that the tasks of a batch share.
	Batch *BatchOptions

	// hostPaths is set by withHostPaths.
	hostPaths []provider.HostPath
}

// BatchOptions says how the text of a task becomes a command.
type BatchOptions struct {
	// Commands means that the tasks are shell commands. Otherwise they are prompts.
	Commands bool
	// FirstTask is the text of the first task, which stands for all of them until they run.
	FirstTask string
}

// isPrompt reports whether the run has the agent carry out a prompt, or a batch of prompts.
func (o Options) isPrompt() bool { return o.Prompt != "" || (o.Batch != nil && !o.Batch.Commands) }

// UsesModel reports whether the run's command gets access to the model.
func (o Options) UsesModel() bool { return o.isPrompt() || o.Given.Has("agent") }

func (o Options) hasCommand() bool {
	return len(o.Args) > 0 || o.Entrypoint != "" || o.Prompt != "" || o.Batch != nil
}
