package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run/notfound"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
)

// agentAccessHint is for a user who has run the agent as a plain command.
const agentAccessHint = "put `--agent " + agent.Program + "` before the command to give it access to the model, " +
	"or use --prompt TEXT"

// explainer puts a command's failure in the user's terms, with a hint that suits the sandbox.
type explainer struct {
	command Command
	box     *sandbox.Sandbox
	// capabilities are the provider's.
	capabilities provider.Capabilities
}

// explainOutcome returns outcome with a Problem that says what went wrong and what to do. err is the supervisor's.
func (x explainer) explainOutcome(ctx context.Context, outcome supervise.Outcome, err error) supervise.Outcome {
	failure, notStarted := errors.AsType[*tunnel.Failure](outcome.Problem)
	switch {
	case errors.Is(outcome.Problem, supervise.ErrTimedOut):
		outcome.Problem = hint.New(fmt.Sprintf("the command timed out after %s", x.command.Timeout),
			"allow more time with --timeout")
	case notStarted && failure.Reason == tunnel.NotFound:
		outcome.Problem = hint.With(failure, x.notFoundHint(failure))
	case notStarted:
		outcome.Problem = hint.With(failure,
			"check that the program is executable, and is built for the sandbox's operating system and architecture")
	case outcome.Problem != nil || err != nil:
		// The cause is known already.
	case outcome.OOMKilled || outcome.PidsExhausted:
		outcome.Problem = x.limitError(ctx, outcome)
	case outcome.CutShort():
		// The command did not fail by itself.
	case outcome.ExitCode == supervise.ExitNotFound && x.command.script.line != "":
		outcome.Problem = x.missingToolError(ctx)
	case outcome.ExitCode != 0 && x.isAgentWithoutModel():
		outcome.Problem = hint.New(agent.Name+" failed, and had no access to the model", agentAccessHint)
	}
	return outcome
}

// explainError adds a hint to an error of the supervisor's.
func (x explainer) explainError(err error) error {
	if failure, ok := errors.AsType[*tunnel.Failure](err); ok && failure.Reason == tunnel.BadDirectory {
		return hint.With(err, "use --workdir to name a directory that exists in the sandbox")
	}
	return x.box.Explain(err)
}

// programSource says, for a message, where the sandbox's programs come from.
func (x explainer) programSource() string {
	switch {
	case !x.capabilities.Images:
		return "the host"
	case x.box.IsUsersContainer():
		return "the image " + x.box.Applied().Image
	}
	return "the image " + x.command.settings.Sandbox.Image
}

func (x explainer) notFoundHint(failure *tunnel.Failure) string {
	var program string
	if len(x.command.Args) > 0 {
		program = x.command.Args[0]
	}
	if strings.Contains(failure.Message, `\r"`) {
		return "the script has Windows (CRLF) line endings; convert them to LF"
	}
	if program == agent.Program {
		advice := x.programSource() + " does not have " + agent.Name + "; " + agent.MissingHint(x.capabilities)
		if x.isAgentWithoutModel() {
			advice += "; also " + agentAccessHint
		}
		return advice
	}
	if advice := notfound.Hint(x.command.Args, x.canChooseImage()); advice != "" {
		return advice
	}
	if !x.capabilities.Images {
		return "the sandbox sees the host's system directories and the programs on PATH; " +
			"add other directories with --mount"
	}
	if x.box.IsAttached() || x.box.IsUsersContainer() {
		return "programs come from the container, not from the host"
	}
	return x.imageHint(program)
}

// canChooseImage reports whether the user could have given this command --image.
func (x explainer) canChooseImage() bool {
	return x.capabilities.Images && !x.box.IsAttached() && !x.box.IsUsersContainer() &&
		x.command.settings.ImageFlag == ""
}

// imageHint is for a program that the image does not have.
func (x explainer) imageHint(program string) string {
	advice := fmt.Sprintf("programs come from %s, not from the host; choose another image with %s",
		x.programSource(), cmp.Or(x.command.settings.ImageFlag, "--image"))
	if image := notfound.ImageWith(program, x.command.settings.Sandbox.Image); image != "" && x.canChooseImage() {
		advice += ", such as `--image " + image + "`, which has " + program
	}
	return advice
}

// isAgentWithoutModel reports whether the command is the agent, and has no way to use the model.
func (x explainer) isAgentWithoutModel() bool {
	return x.command.programName() == agent.Program && !x.command.usesModel() && !x.box.IsUsersContainer() &&
		!slices.ContainsFunc(x.command.env.names(), broker.IsModelVariable)
}

// limitError explains a command that ran into the sandbox's limit on memory or processes.
func (x explainer) limitError(ctx context.Context, outcome supervise.Outcome) error {
	memory, pids := x.box.CurrentLimits(ctx)
	if !outcome.OOMKilled {
		return hint.New(fmt.Sprintf("the sandbox reached its limit of %d processes and threads", pids),
			x.raiseLimitHint(fmt.Sprint("--pids ", 2*pids)))
	}
	if memory == 0 {
		return hint.New("out of memory: the machine that runs the sandbox killed one of its processes",
			"give that machine more memory")
	}
	return hint.New(
		"out of memory: a process was killed at the sandbox's memory limit of "+units.BytesSize(float64(memory)),
		x.raiseLimitHint(fmt.Sprintf("--memory %dm", 2*memory>>20)))
}

// raiseLimitHint says where to give the flag that raises a limit. Only a run that creates its sandbox accepts it.
func (x explainer) raiseLimitHint(flag string) string {
	switch {
	case x.box.IsUsersContainer():
		return "raise the container's limit with docker or podman"
	case !x.box.IsAttached():
		return "raise the limit, for example with " + flag
	case x.box.Provider().Features().Resizer == nil:
		return "create a new sandbox with a higher limit, for example with " + flag
	}
	return "raise the limit, for example with `parallel-cc sandbox update " + x.box.ID().Short() + " " + flag + "`"
}
