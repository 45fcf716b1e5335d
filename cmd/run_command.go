package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
	"parallel-cc/internal/workspace"
)

// commandOptions are the options of the sandboxed command, which sandbox-run and `sandbox exec` have in common.
type commandOptions struct {
	// args is the program and its arguments.
	args []string
	// given holds the names of all flags that the user gave.
	given                     run.Flags
	entrypoint, workdir       string
	prompt, promptFile, agent string
	noStdin, detach           bool
	access                    run.AccessOptions
}

func (o *commandOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SetInterspersed(false) // The flags after the program's name belong to that program.
	flags.StringVar(&o.entrypoint, "entrypoint", "", "`program` to run, with COMMAND as its arguments")
	flags.BoolVarP(&o.noStdin, "no-stdin", "n", false, "leave stdin unread, as a loop that reads it needs")
	flags.BoolVarP(&o.detach, "detach", "d", false,
		"print the id once the command has started, and go on in the background")

	flags.StringVar(&o.prompt, "prompt", "",
		"have "+agent.Name+" carry out this `text`; flags after -- are then its own")
	flags.StringVar(&o.promptFile, "prompt-file", "", "take the prompt from a `file`, or from stdin with -")
	flags.StringVar(&o.agent, "agent", "",
		"give COMMAND the access to the model that a prompt has; the one `name` is "+agent.Program)
	completeFlag(command, "agent", words(agent.Program))

	flags.StringVar(&o.access.SSHKey, "ssh-key", "",
		"let the sandbox sign with the private key in this `file`, which stays here")
	flags.BoolVar(&o.access.ConfirmSSHKey, "confirm-ssh-key", false, "agree to --ssh-key without being asked")
	flags.StringVar(&o.access.NPMToken, "npm-token", "",
		"`token` to add to the sandbox's reads from the npm registry; safer in "+run.NPMTokenVariable)
	flags.StringVar(&o.access.NPMRegistry, "npm-registry", "https://registry.npmjs.org", "`URL` of that registry")
}

// complete sets the fields that no flag is bound to. Call it after all flags have been parsed.
func (o *commandOptions) complete(flags *pflag.FlagSet, args []string) {
	o.args = args
	o.given = givenFlags(flags)
	o.workdir = stringFlag(flags, "workdir")
}

func (o commandOptions) hasPrompt() bool { return o.given.Has("prompt", "prompt-file") }

// request returns the options for the run package, without the settings. It reads the prompt's file, if there is one.
func (o commandOptions) request(p process, flags outputFlags, checkout workspace.Checkout) (run.CommandOptions, error) {
	prompt, err := o.readPrompt(p)
	if err != nil {
		return run.CommandOptions{}, err
	}
	return run.CommandOptions{
		Checkout:   checkout,
		Given:      o.given,
		Args:       o.args,
		Entrypoint: o.entrypoint,
		Prompt:     prompt,
		Agent:      o.agent,
		Workdir:    o.workdir,
		NoStdin:    o.noStdin,
		Detach:     o.detach,
		JSON:       flags.json,
		Quiet:      flags.quiet,
		Access:     o.access,
	}, nil
}

// readPrompt returns the prompt, or "" if neither flag was given. If both were given and one is empty, the other
// counts, as in the TypeScript parallel-cc.
func (o commandOptions) readPrompt(p process) (string, error) {
	switch {
	case !o.hasPrompt():
		return "", nil
	case o.prompt != "" && o.promptFile != "":
		return "", hint.New("both --prompt and --prompt-file were given", "leave one out")
	case o.promptFile == "":
		return o.prompt, agent.CheckPrompt(o.prompt)
	}
	prompt, err := readPromptFile(p, o.promptFile)
	if err != nil {
		return "", fmt.Errorf("--prompt-file: %w", err)
	}
	return prompt, nil
}

func readPromptFile(p process, file string) (string, error) {
	input, err := readInputWithHint(p, file)
	if err != nil {
		return "", err
	}
	return agent.DecodePrompt(input.name, input.content)
}
