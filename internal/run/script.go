package run

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/run/ci"
	"parallel-cc/internal/run/makeflags"
)

// DefaultWaitTimeout is how long a detached command may take to open the ports that the user waits for.
const DefaultWaitTimeout = time.Minute

// ScriptOptions are the options for a command that a Makefile, a script or a CI job runs.
type ScriptOptions struct {
	// Shell means that the first argument is a command line for a shell, and that the others are its $0, $1 and so on.
	Shell bool
	// ShellOptions are arguments for that shell, such as -e.
	ShellOptions []string
	// Make describes the make that started parallel-cc. It is set only with Shell.
	Make makeflags.Parent
	// CalledByPath means that parallel-cc was started by a path, and not by a name that was looked up in PATH.
	CalledByPath bool
	// CI passes the variables and the files of a CI job.
	CI bool
	// WaitPorts delays the detaching until these ports of the sandbox accept connections.
	WaitPorts []uint16
	// WaitTimeout bounds that wait. Zero means DefaultWaitTimeout.
	WaitTimeout time.Duration
}

// scriptSupport is what ScriptOptions add to a command.
type scriptSupport struct {
	// line is the command line of -c, or "".
	line string
	// mayRunMake gives the sandbox a sandbox-run of its own, for a makefile whose SHELL is that program.
	mayRunMake bool
	// overridesMakeShell is for a makefile that names its SHELL by a path, which the sandbox does not have.
	overridesMakeShell bool
	// path holds the directories that a makefile has added to PATH.
	path        []string
	ciFiles     ci.Files
	waitPorts   []uint16
	waitTimeout time.Duration
	// restartable means that the command needs none of the user's credentials, which each command must ask for.
	restartable bool
}

// shellLineArgs returns the arguments that run a command line, with bash if the sandbox has it.
func shellLineArgs(options CommandOptions) []string {
	args := slices.Clone(options.Args)
	isRecipe := len(args) > 0 && options.Script.Make.IsDirect && strings.Contains(args[0], "\n")
	if isRecipe && makeflags.IsBourneShell(cmp.Or(options.Entrypoint, "sh")) {
		args[0] = makeflags.StripRecipePrefixes(args[0])
	}
	const chooseShell = `if command -v bash >/dev/null; then exec bash "$@"; else exec sh "$@"; fi`
	shell := []string{"sh", "-c", chooseShell, "sh"}
	if options.Entrypoint != "" {
		shell = []string{options.Entrypoint}
	}
	return slices.Concat(shell, options.Script.ShellOptions, []string{"-c"}, args)
}

// withScriptSupport returns the command with what its ScriptOptions ask for. Call it once command.env is set.
func (r Runner) withScriptSupport(command Command, request commandRequest) (Command, error) {
	options := request.options
	script := options.Script
	if err := validateScriptFlags(options, command); err != nil {
		return Command{}, err
	}
	checkout := options.Checkout.Top
	if request.inContainer {
		checkout = ""
	}
	lendsCredential := options.Given.Has("ssh-key", "npm-token", "npm-registry", "registry-settings")
	command.script = scriptSupport{
		mayRunMake:         script.Make.IsDirect || mayRunMake(command.Args, checkout),
		overridesMakeShell: script.Make.IsDirect && script.CalledByPath,
		waitPorts:          script.WaitPorts,
		waitTimeout:        cmp.Or(script.WaitTimeout, DefaultWaitTimeout),
		restartable:        !request.usesModel && !lendsCredential,
	}
	if script.Shell {
		command.script.line = options.Args[0]
	}
	if len(script.Make.Exported) > 0 {
		subMake := r.subMake(request, command.env.named, isHostCredential)
		names := slices.DeleteFunc(slices.Clone(script.Make.Exported), appliesOnlyToHost)
		if request.usesModel || options.Given.Has("audit") {
			// Many makefiles include .env and export all of it, and these commands must not see that file.
			subMake.WithholdExports(names, "an agent or an audited command gets none")
		} else {
			command.env.fromMake = slices.Concat(subMake.Exports(names), command.env.fromMake)
		}
		command.script.path = subMake.CheckoutPath(script.Make.AddedPath)
	}
	if !script.CI {
		return command, nil
	}
	ciVariables := command.env.withoutInherited(ci.Variables(r.Env, checkout, options.Checkout.Root()))
	command.env.fromHost = slices.Concat(command.env.fromHost, ciVariables)
	var err error
	command.script.ciFiles, err = ci.OpenFiles(r.Env, options.Checkout.Top)
	return command, err
}

// mayRunMake reports whether the command names make, or the checkout has a makefile that would need sandbox-run if a
// script or an agent ran it.
func mayRunMake(args []string, checkout string) bool {
	namesMake := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "make") })
	return namesMake || (checkout != "" && makeflags.UsesSandbox(checkout))
}

func validateScriptFlags(options CommandOptions, command Command) error {
	script := options.Script
	isBatch := options.Given.Has("multi")
	waits := len(script.WaitPorts) > 0
	switch {
	case script.Shell && (command.Prompt != "" || isBatch):
		return hint.New("-c cannot be used with a prompt or with --multi",
			"remove -c; for a batch of command lines, use --multi --exec")
	case script.Shell && len(options.Args) == 0:
		return hint.New("-c needs a command line", "quote it as one argument, as in `-c 'npm ci && npm test'`")
	case waits && isBatch:
		return hint.New("--wait-port cannot be used with --multi", "remove --wait-port")
	case waits && !options.Detach && !options.Given.Has("dry-run"):
		return hint.New("--wait-port needs --detach", "add --detach")
	case waits && len(command.Args) == 0:
		return hint.New("--wait-port needs a command that opens the port", "put the command after --")
	}
	return script.validateWaitTimeout()
}

func (o ScriptOptions) validateWaitTimeout() error {
	if o.WaitTimeout != 0 && len(o.WaitPorts) == 0 {
		return hint.New("--wait-timeout needs --wait-port", "add --wait-port PORT, or remove --wait-timeout")
	}
	return nil
}
