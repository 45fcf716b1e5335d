package cmd

import (
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/background"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/inherit"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
)

// process holds what a command gets from the process that it runs in. Its fields never change.
type process struct {
	// program is the name or the path by which the program was started.
	program string
	// args are the arguments after the program's name.
	args    []string
	streams terminal.Streams
	env     hostenv.Env
	// log prints the program's own messages on stderr.
	log     *terminal.Printer
	signals *signals.Process
	build   Build
	// inBackground is true in the child process that --detach starts.
	inBackground bool
	atExit       *exitHooks
}

func newProcess(invocation Invocation, build Build) process {
	return process{
		program:      invocation.Args[0],
		args:         commandArgs(invocation.Args),
		streams:      invocation.Streams,
		env:          invocation.Env,
		log:          terminal.NewPrinter(invocation.Streams.Err),
		signals:      signals.NewProcess(),
		build:        build,
		inBackground: invocation.InBackground,
		atExit:       &exitHooks{},
	}
}

// commandArgs removes the program's name from args. A program that was started through a link named sandbox-run gets
// that command as its first argument, and a command such as `ps` gets `sandbox` before it.
func commandArgs(args []string) []string {
	program := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	var request []string
	words := args[1:]
	if len(words) > 0 && isCompletionRequest(words[0]) {
		request, words = words[:1], words[1:]
	}
	isBeingTyped := len(request) > 0 && len(words) == 1
	switch {
	case program == runCommandName:
		return slices.Concat(request, []string{runCommandName}, words)
	case len(words) > 0 && isTopLevelDockerCommand(words[0]) && !isBeingTyped:
		return slices.Concat(request, []string{"sandbox"}, words)
	}
	return args[1:]
}

// output returns the destination of a command's result.
func (p process) output(flags outputFlags) output {
	return output{stdout: p.streams.Out, log: p.log, json: flags.json}
}

// runner returns a runner that is connected to this process, and gets its sandboxes from manager.
func (p process) runner(manager sandbox.Manager) run.Runner {
	return run.Runner{
		Sandboxes: manager,
		Streams:   p.streams,
		Env:       p.env,
		Log:       p.log,
		Umask:     readUmask(),
		Process:   inherit.Capture(p.args, p.env),
	}
}

// restartInBackground runs the same command line in a child process. It returns when the child has detached or exited.
func (p process) restartInBackground() error {
	code, err := background.Start(p.args, p.streams)
	if err != nil {
		return err
	}
	return childExit(code)
}

// exitHooks holds functions that must run after the program's last message. A session's log is closed this way, so
// that the log also gets the error with which the run ends.
type exitHooks struct{ hooks []func() }

func (e *exitHooks) add(hook func()) { e.hooks = append(e.hooks, hook) }

func (e *exitHooks) run() {
	for _, hook := range e.hooks {
		hook()
	}
}
