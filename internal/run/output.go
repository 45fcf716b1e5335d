package run

import (
	"io"

	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
)

// output says where a command's output goes, apart from the session's log.
type output struct {
	// console is nil for a task of a batch, which has no terminal and no stdin.
	console        *supervise.Console
	stdout, stderr io.Writer
	// merged means that stdout and stderr lead to the same place. They then share one stream, which keeps their order.
	merged bool
	// palette colours an agent's transcript on stdout.
	palette terminal.Palette
	// setup takes the output of a template's commands. With alwaysShowsSetup, it does so even with --quiet.
	setup            io.Writer
	alwaysShowsSetup bool
}

// consoleOutput connects a command to the user's streams.
func (r Runner) consoleOutput(command Command) output {
	streams := r.commandStreams(command)
	console := supervise.NewConsole(supervise.ConsoleOptions{
		Streams: streams,
		NoStdin: command.NoStdin,
		TTY:     command.TTY,
		Log:     r.Log,
	})
	stdout, stderr := console.Outputs()
	return output{
		console: console,
		stdout:  stdout,
		stderr:  stderr,
		merged:  terminal.SameFile(streams.Out, streams.Err),
		palette: terminal.PaletteFor(streams.Out),
		setup:   r.Streams.Err,
	}
}
