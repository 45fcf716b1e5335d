package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
)

// agentOptions are the flags that say what to do, and where the result goes.
type agentOptions struct {
	prompt, promptFile, agent string
	delivery                  run.Delivery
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
	_ = command.RegisterFlagCompletionFunc("branch", cobra.FixedCompletions([]string{run.AutoBranch}, cobra.ShellCompDirectiveNoFileComp))
}

// readAgentFlags takes prompted for a run whose prompts come from elsewhere.
func (a *app) readAgentFlags(flags *pflag.FlagSet, o agentOptions, prompted bool, request *run.Request) (err error) {
	if request.Prompt, err = a.readPrompt(flags, o); err != nil {
		return err
	}
	prompted = prompted || request.Prompt != ""
	request.Agent, request.Delivery = prompted || flags.Changed("agent"), o.delivery
	tty, _ := flags.GetString("tty")
	switch {
	case flags.Changed("agent") && !strings.EqualFold(o.agent, agent.Program):
		return hint.New(fmt.Sprintf("--agent: %q is not a valid choice", o.agent), "use "+agent.Program)
	case prompted && len(request.Args) > 0 && !strings.HasPrefix(request.Args[0], "-"):
		return hint.New("both a prompt and a command were given", "quote the whole prompt or task; or to give a command access to the model, use --agent claude -- COMMAND")
	case prompted && strings.EqualFold(tty, string(config.TTYAlways)):
		return hint.New("a prompt is carried out with no terminal", "for an interactive session, use --agent claude -- claude")
	case !prompted && flags.Changed("agent-arg"):
		return hint.New("--agent-arg needs --prompt or --prompt-file", "give a command its arguments after --")
	}
	for _, name := range []string{"model", "auth-method", "allow-server-tools"} {
		if flags.Changed(name) && !request.Agent {
			return hint.New("--"+name+" is for a run that uses the model", "add --prompt TEXT, or --agent claude")
		}
	}
	return a.checkDeliveryFlags(flags, o.delivery)
}

func (a *app) checkDeliveryFlags(flags *pflag.FlagSet, delivery run.Delivery) error {
	switch {
	case flags.Changed("branch") && delivery.Branch == "":
		return hint.New("--branch is empty", "give a name or auto, or leave the flag out")
	case flags.Changed("target-branch") && !delivery.GitLive:
		a.log.Warnf("--target-branch counts only with --git-live")
	case flags.Changed("target-branch") && delivery.Target == "":
		return hint.New("--target-branch is empty", "give a name, or leave the flag out")
	}
	return nil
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
