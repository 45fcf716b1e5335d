package run

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
)

// adoptPrompt turns a request with a prompt into the command that carries it out.
func (r *Request) adoptPrompt() {
	if r.NoStdin = r.NoStdin || r.Detach != nil; r.Prompt == "" {
		return
	}
	settings := r.Config.Agent
	r.Args = slices.Concat([]string{cmp.Or(r.Program, agent.Program)}, agent.Args(settings.Model), settings.Args, r.Args)
	r.Agent, r.NoStdin = true, true
	if !r.Config.Sandbox.TimeoutSet {
		r.Config.Sandbox.Timeout = cmp.Or(settings.Timeout, config.PromptTimeout)
	}
}

// narration stands between Claude Code and the user's streams.
type narration struct {
	events     *agent.Transcript
	complaints *terminal.Escaper
}

// narrate gives a command the prompt, and makes its output readable and harmless.
func (s *supervisor) narrate(command *client.Command, stderr io.Writer) {
	var palette terminal.Palette
	if s.Task == nil {
		palette = terminal.PaletteFor(s.stdout())
	}
	s.narration = &narration{
		events:     agent.NewTranscript(command.Stdout, palette),
		complaints: terminal.NewEscaper(stderr),
	}
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(s.Prompt), s.narration.events, s.narration.complaints
}

// judge adds what the agent said of its end. complete means that nothing still writes.
func (n *narration) judge(o Outcome, complete bool) Outcome {
	if complete {
		n.events.Flush()
		n.complaints.Flush()
	}
	o.Conclusion = n.events.Conclusion()
	switch {
	case o.Reason == session.Interrupted && o.Received != 0:
		o.Problem = errors.New("the agent was interrupted")
	case o.Problem != nil && o.ExitCode != 0:
		return o
	case o.Conclusion != nil && o.Conclusion.Failed:
		o.Problem = errors.New("the agent failed: " + agent.Headline(o.Conclusion.Text, 500))
	case o.ExitCode != 0:
		o.Problem = fmt.Errorf("the agent exited with %d", o.ExitCode)
	default:
		return o
	}
	o.ExitCode = cmp.Or(o.ExitCode, 1)
	return o
}
