package doctor

import (
	"context"
	"errors"
	"strings"
	"time"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// checkAgent asks the agent in a canary for its version. The check never fails, because commands need no agent.
func checkAgent(ctx context.Context, guest *client.Client, capabilities provider.Capabilities) provider.Check {
	const (
		name       = "canary agent"
		timeout    = 5 * time.Second
		maxOutput  = 4096
		maxVersion = 80 // characters
	)
	args := agent.VersionCommand()
	var output strings.Builder
	exit, err := guest.Execute(ctx, client.Command{
		Args:    args,
		Env:     agent.Env(""),
		Timeout: timeout,
		Stdout:  client.LimitWriter(&output, maxOutput),
	})
	if startErr, ok := errors.AsType[*tunnel.Failure](err); ok && startErr.Reason == tunnel.NotFound {
		check := info(name, "--prompt cannot run, since the sandbox has no "+agent.Program)
		check.Remedy = agent.MissingHint(capabilities)
		return check
	}
	if err != nil || exit.Code != 0 {
		return warning(name, "`"+strings.Join(args, " ")+"` fails in the sandbox", agent.MissingHint(capabilities))
	}
	return passed(name, terminal.Headline(output.String(), maxVersion))
}
