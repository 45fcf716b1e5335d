package run

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
)

// agentOutput makes the output of an agent with a prompt readable, and keeps it from controlling the user's terminal.
type agentOutput struct {
	events *agent.Transcript
	stderr *terminal.Escaper
}

func newAgentOutput(stdout, stderr io.Writer, palette terminal.Palette) *agentOutput {
	return &agentOutput{events: agent.NewTranscript(stdout, palette), stderr: terminal.NewEscaper(stderr)}
}

// conclude ends the output, and makes a failure of an agent that says it failed, whatever its exit code.
func (a *agentOutput) conclude(outcome supervise.Outcome) (supervise.Outcome, *agent.Conclusion) {
	const maxReason = 500 // characters
	if outcome.Drained {  // Otherwise another goroutine may still be writing.
		a.events.Flush()
		a.stderr.Flush()
	}
	conclusion := a.events.Conclusion()
	switch {
	case outcome.Reason == session.Interrupted && outcome.Received != 0:
		outcome.Problem = errors.New("the agent was interrupted")
	case outcome.Problem != nil && outcome.ExitCode != 0:
		return outcome, conclusion
	case conclusion != nil && conclusion.Failed:
		outcome.Problem = errors.New("the agent failed: " + terminal.Headline(conclusion.Text, maxReason))
	case outcome.ExitCode != 0:
		outcome.Problem = fmt.Errorf("the agent exited with code %d", outcome.ExitCode)
	default:
		return outcome, conclusion
	}
	outcome.ExitCode = cmp.Or(outcome.ExitCode, 1)
	return outcome, conclusion
}
