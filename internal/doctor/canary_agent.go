package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// checkAgent asks the agent in a canary for its version. The check never fails, because commands need no agent.
func checkAgent(ctx context.Context, guest *client.Client, capabilities provider.Capabilities) provider.Check {
	const (
		name        = "canary agent"
		maxOutput   = 4096
		maxHeadline = 80 // characters
	)
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	args := agent.VersionCommand()
	var output strings.Builder
	exit, err := guest.Execute(ctx, client.Command{
		Args:   args,
		Env:    agent.Env(""),
		Stdout: client.LimitWriter(&output, maxOutput),
	})
	commandLine := strings.Join(args, " ")
	headline := terminal.Headline(output.String(), maxHeadline)
	startErr, notStarted := errors.AsType[*tunnel.Failure](err)
	switch {
	case notStarted && startErr.Reason == tunnel.NotFound:
		check := info(name, startErr.Message+"; only --prompt and --agent need it")
		check.Remedy = agent.MissingHint(capabilities)
		return check
	case err != nil && ctx.Err() != nil:
		return unfinished(name, stepTimeout)
	case err != nil:
		return warning(name, fmt.Sprintf("could not run `%s` in the test sandbox: %v", commandLine, err), "")
	case exit.Code != 0:
		detail := fmt.Sprintf("`%s` exited with code %d in the test sandbox", commandLine, exit.Code)
		if headline != "" {
			detail += ": " + headline
		}
		return warning(name, detail, "to see the whole error, run `parallel-cc sandbox-run -- "+commandLine+"`")
	}
	return passed(name, headline)
}
