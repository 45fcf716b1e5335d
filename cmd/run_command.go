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
	script                    scriptFlags
}

func (o *commandOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.SetInterspersed(false) // The flags after the program's name belong to that program.
	o.script.addFlags(command)
	flags.StringVar(&o.entrypoint, "entrypoint", "", "`program` to run, with COMMAND as its arguments")
	addDetails(flags, "entrypoint", "With --prompt, this replaces the program "+agent.Program+".")
	flags.BoolVarP(&o.noStdin, "no-stdin", "n", false, "do not read stdin")
	addDetails(flags, "no-stdin", "Without this flag, stdin is read ahead even if the command does not use it, "+
		"which consumes the input of a surrounding `while read` loop.")
	flags.BoolVarP(&o.detach, "detach", "d", false, "run in the background, and print the ID")
	addDetails(flags, "detach", "The ID is printed once the command has started. `sandbox logs` shows the output.")

	flags.StringVar(&o.prompt, "prompt", "", "run "+agent.Name+" with this `text` as its prompt")
	addDetails(flags, "prompt", "A prompt can have up to 100,000 characters. Flags after -- are passed to "+
		agent.Name+".")
	flags.StringVar(&o.promptFile, "prompt-file", "", "read the prompt from a `file`, or - for stdin")
	addDetails(flags, "prompt-file", "The file can be UTF-8, or UTF-16 with a byte order mark, with any line endings.")
	flags.StringVar(&o.agent, "agent", "",
		"give COMMAND access to the model of the agent `NAME`, which must be "+agent.Program)
	addDetails(flags, "agent", "Unlike with --prompt, the command keeps its own streams, terminal and exit code.")
	completeFlag(command, "agent", words(agent.Program))

	flags.StringVar(&o.access.SSHKey, "ssh-key", "",
		"let the sandbox use the SSH key in this `file`; the key stays on the host")
	addDetails(flags, "ssh-key", "The sandbox can log in with the key to any host that it can reach. Allow the "+
		"host too, as in `--allow-host github.com:22`.")
	flags.BoolVar(&o.access.ConfirmSSHKey, "confirm-ssh-key", false, "do not ask for confirmation of --ssh-key")
	flags.StringVar(&o.access.NPMToken, "npm-token", "",
		"`token` for downloads from the npm registry; prefer "+run.NPMTokenVariable)
	addDetails(flags, "npm-token", "The sandbox never sees the token, but other users of the host can see this "+
		"flag with `ps`.")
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
		Script:     o.script.request(p),
	}, nil
}

// readPrompt returns the prompt, or "" if neither flag was given. If both were given and one is empty, the other
// counts, as in the TypeScript parallel-cc.
func (o commandOptions) readPrompt(p process) (string, error) {
	switch {
	case !o.hasPrompt():
		return "", nil
	case o.prompt != "" && o.promptFile != "":
		return "", hint.New("--prompt cannot be used with --prompt-file", "remove one of the two flags")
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
