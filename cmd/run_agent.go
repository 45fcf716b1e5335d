package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/deliver"
	"parallel-cc/internal/hint"
)

// agentOptions are the flags that say what to do, and where the result goes.
type agentOptions struct {
	prompt, promptFile, agent string
	delivery                  deliver.Options
}

func (o *agentOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.prompt, "prompt", "", "have Claude Code carry out this `text`; flags after -- are then its own")
	flags.StringVar(&o.promptFile, "prompt-file", "", "take the prompt from a `file`, or from stdin with -")
	flags.StringVar(&o.agent, "agent", "", "give COMMAND the access to the model that a prompt has; the one `name` is claude")
	_ = command.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions([]string{agent.Program}, cobra.ShellCompDirectiveNoFileComp))
}

func (o *agentOptions) addDeliveryFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.delivery.Branch, "branch", "", "commit the result to the branch of this `name`, or with auto, to a new one")
	flags.BoolVar(&o.delivery.GitLive, "git-live", false, "commit the result, push it, and open a pull request, with GITHUB_TOKEN")
	flags.StringVar(&o.delivery.Target, "target-branch", "", "`branch` that the pull request is for; the remote's default branch if not given")
	flags.BoolVar(&o.delivery.IncludeUncommitted, "include-uncommitted", false, "commit your own uncommitted changes with the result, except secrets")
	_ = command.RegisterFlagCompletionFunc("branch", cobra.FixedCompletions([]string{deliver.AutoBranch}, cobra.ShellCompDirectiveNoFileComp))
}

// readPrompt takes an empty flag for a missing one, as the TypeScript parallel-cc does.
func (a *app) readPrompt(flags *pflag.FlagSet, o agentOptions) (prompt string, err error) {
	switch {
	case !flags.Changed("prompt") && !flags.Changed("prompt-file"):
		return "", nil
	case o.prompt != "" && o.promptFile != "":
		return "", hint.New("both --prompt and --prompt-file were given", "leave one out")
	case o.promptFile == "":
		return o.prompt, agent.CheckPrompt(o.prompt)
	}
	name, content, err := a.readTextFile(o.promptFile)
	if err == nil {
		prompt, err = agent.DecodePrompt(name, content)
	}
	if err != nil {
		return "", fmt.Errorf("--prompt-file: %w", err)
	}
	return prompt, nil
}
