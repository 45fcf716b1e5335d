package run

import (
	"fmt"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
)

// Validate refuses flags that contradict each other or could not be obeyed. It creates nothing.
func (o Options) Validate() error {
	if err := o.validateCheckout(); err != nil {
		return err
	}
	if err := o.validateAuditFlags(); err != nil {
		return err
	}
	if err := o.validateAgentFlags(o.isPrompt()); err != nil {
		return err
	}
	if o.Given.Has("branch") && o.Delivery.Branch == "" {
		return hint.New("--branch is empty", "give a branch name or auto, or remove the flag")
	}
	if o.Given.Has("target-branch") && o.Delivery.GitLive && o.Delivery.Target == "" {
		return hint.New("--target-branch is empty", "give a branch name, or remove the flag")
	}
	if o.Given.Has("name") {
		if err := session.CheckName(o.Name); err != nil {
			return err
		}
	}
	if o.Given.Has("container") {
		return o.validateContainerFlags()
	}
	return nil
}

// validateCheckout keeps a run in the wrong directory from giving a sandbox the user's whole home directory.
func (o Options) validateCheckout() error {
	isDeliberate := o.Given.Has("repo", "worktree")
	sharesCheckout := o.Container == "" || o.Given.Has("workspace")
	if isDeliberate || !sharesCheckout {
		return nil
	}
	return o.Checkout.RefuseHomeDir()
}

func (o CommandOptions) validateAgentFlags(isPrompt bool) error {
	switch {
	case o.Given.Has("agent") && !strings.EqualFold(o.Agent, agent.Program):
		return hint.New(fmt.Sprintf("--agent: %q is not a valid choice", o.Agent), "use "+agent.Program)
	case isPrompt && len(o.Args) > 0 && !strings.HasPrefix(o.Args[0], "-"):
		return hint.New("both a prompt and a command were given",
			"quote the whole prompt or task as one argument; to give a command access to the model instead, "+
				"use --agent "+agent.Program+" -- COMMAND")
	case isPrompt && o.Given.Has("tty") && o.Config.Sandbox.TTY == config.TTYAlways:
		return hint.New("--tty cannot be used with a prompt, which runs without a terminal",
			"for an interactive session, use --agent "+agent.Program+" -- "+agent.Program)
	case !isPrompt && o.Given.Has("agent-arg"):
		return hint.New("--agent-arg needs --prompt or --prompt-file", "put a command's arguments after --")
	case isPrompt || o.Given.Has("agent"):
		return nil
	}
	for _, name := range []string{"model", "auth-method", "allow-server-tools"} {
		if o.Given.Has(name) {
			return needsModelError(name)
		}
	}
	return nil
}

func needsModelError(flag string) error {
	return hint.New("--"+flag+" only applies to a run that uses the model",
		"add --prompt TEXT, or --agent "+agent.Program)
}

// validateContainerFlags refuses whatever parallel-cc could not enforce in a container that it did not create.
func (o Options) validateContainerFlags() error {
	if o.Container == "" {
		return hint.New("--container is empty", "name a container from `docker ps`, or remove the flag")
	}
	needNewSandbox := []string{
		"image", "pull", "network", "memory", "cpus", "pids", "runtime", "mount", "read-only", "no-cache", "allow-host",
		"keep", "no-cleanup", "use-template", "ssh-key", "npm-token", "npm-registry", "registry-settings", "shm-size",
		"workspace-path",
	}
	for _, name := range needNewSandbox {
		if o.Given.Has(name) {
			return hint.New("--"+name+" cannot be used with --container", "remove one of the two flags")
		}
	}
	if o.Given.Has("workspace") {
		if o.Config.Sandbox.Workspace == config.WorkspaceBind {
			return hint.New("--workspace bind cannot be used with --container: "+
				"a mount cannot be added to an existing container", "use --workspace copy")
		}
		return nil
	}
	for _, name := range []string{"hide", "show", "no-apply", "branch", "git-live", "git-user", "git-email"} {
		if o.Given.Has(name) {
			return hint.New("--"+name+" needs the checkout, which is not copied into an existing container by default",
				"add --workspace copy")
		}
	}
	return nil
}
