package cmd

import (
	"context"
	"io/fs"
	"time"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/terminal"
)

// Build describes how the program was built.
type Build struct {
	// Version is empty unless the linker has set it.
	Version string
	// Assets holds the files embedded in the program, laid out as in the module's root.
	Assets fs.FS
}

// Invocation describes how the program was started.
type Invocation struct {
	// Args starts with the program's name.
	Args    []string
	Streams terminal.Streams
	Env     hostenv.Env
	// InBackground is true in the child process that --detach starts.
	InBackground bool
}

// Execute runs a command line, and returns the exit code. The caller must exit then, because the command may still be
// blocked in a call that no signal could cancel.
func Execute(ctx context.Context, invocation Invocation, build Build) int {
	p := newProcess(invocation, build)
	exitCode := make(chan int, 1)
	go func() { exitCode <- execute(ctx, p) }()
	select {
	case code := <-exitCode:
		return code
	case sig := <-p.signals.Stalled():
		warnOfStall(p)
		return signalExit(sig).code
	}
}

// warnOfStall does not wait long for its message, because stderr may be the very thing that is blocked.
func warnOfStall(p process) {
	const timeout = 200 * time.Millisecond
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		p.log.Warnf("exiting before cleanup has finished; " +
			"the next run, or `parallel-cc sandbox prune`, recovers any changes and cleans up")
	}()
	select {
	case <-printed:
	case <-time.After(timeout):
	}
}

func execute(ctx context.Context, p process) int {
	defer p.atExit.run()
	root := newRootCommand(p)
	if command, _, err := root.Find(p.args); err == nil && command.Annotations[passesExitCode] != "" {
		p.args, err = markShellOptions(command, p.args)
		if err != nil {
			return reportExit(ctx, p, command, err)
		}
	}
	root.SetArgs(p.args)
	root.SetIn(p.streams.In)
	root.SetOut(p.streams.Out)
	root.SetErr(p.streams.Err)
	if len(p.args) > 0 && p.args[0] == "completion" {
		addCompletionCommand(root)
	}
	command, err := root.ExecuteContextC(ctx)
	return reportExit(ctx, p, command, err)
}
