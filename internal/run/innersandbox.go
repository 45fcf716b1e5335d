package run

import (
	"context"
	"path/filepath"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/guest/client"
)

// disableInnerSandbox turns off the agent's own sandbox, which cannot work inside this one.
func (e *execution) disableInnerSandbox(ctx context.Context, command *client.Command) {
	switch {
	case !e.command.usesModel() || e.box.IsUsersContainer():
	case e.command.Prompt != "" && agent.IsProgram(command.Args) && !agent.HasOwnSettings(command.Args):
		// This does not depend on the host's files, because the agent may be on another branch. The user's own
		// settings are rewritten only if they must be.
		command.Args = agent.WithoutInnerSandbox(command.Args)
	case !e.command.configuresInnerSandbox():
	case agent.IsProgram(command.Args):
		command.Args = agent.WithoutInnerSandbox(command.Args)
	default:
		e.box.WriteHome(ctx, agent.Wrapper())
		prependToPath(command, agent.WrapperDir)
	}
}

// configuresInnerSandbox looks at the top of the checkout, and at the user's directory in it.
func (c Command) configuresInnerSandbox() bool {
	subdirectory := strings.TrimPrefix(c.Checkout.Dir, c.Checkout.Root())
	return agent.ConfiguresInnerSandbox(c.Checkout.Top) ||
		agent.ConfiguresInnerSandbox(filepath.Join(c.Checkout.Top, subdirectory))
}
