package supervise

import (
	"bytes"
	"slices"
	"sync/atomic"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/tunnel"
)

// attachment is a console's use of the user's terminal while one command runs.
type attachment struct {
	// console is nil for a command that has none, and the other fields are then unused.
	console *Console
	// keyboard is nil unless the command reads a stdin that is a terminal.
	keyboard *keyboard
	// size is the last size that the command's terminal was given.
	size tunnel.Size
}

// attachTerminal gives a command the console's stdin, and a terminal if the console asks for one.
func attachTerminal(console *Console, command *client.Command) *attachment {
	a := &attachment{console: console}
	if console == nil {
		return a
	}
	options := console.options
	switch {
	case options.NoStdin:
	case terminal.IsTerminal(options.Streams.In):
		a.keyboard = &keyboard{Keyboard: terminal.OpenKeyboard(options.Streams, options.TTY)}
		command.Stdin = a.keyboard
	default:
		command.Stdin = input{file: options.Streams.In, log: options.Log}
	}
	if options.TTY {
		a.size = a.currentSize()
		command.Terminal = &tunnel.Terminal{Size: a.size, Echo: a.keyboard != nil}
		command.DefaultEnv = slices.Concat(command.DefaultEnv, []string{"TERM=xterm"})
	}
	return a
}

// close restores the terminal's mode.
func (a *attachment) close() {
	if a.keyboard != nil {
		a.keyboard.Close()
	}
}

func (a *attachment) writeFailures() <-chan writeFailure {
	if a.console == nil {
		return nil
	}
	return a.console.failures
}

// typedInterrupt reports whether the last key was a Ctrl-C in raw mode, which reaches the command as a byte.
func (a *attachment) typedInterrupt() bool { return a.keyboard != nil && a.keyboard.interrupted.Load() }

func (a *attachment) currentSize() tunnel.Size {
	streams := a.console.options.Streams
	rows, columns := terminal.Size(streams.Out, streams.In)
	return tunnel.Size{Rows: uint16(rows), Cols: uint16(columns)}
}

// forwardJobControl does to the command what the shell has done to this process. A sig of 0 only updates the size.
func (a *attachment) forwardJobControl(process *client.Process, sig tunnel.Signal) {
	if sig == tunnel.SIGTSTP {
		a.suspend(process)
		return
	}
	if sig == tunnel.SIGCONT && a.keyboard != nil {
		a.keyboard.Resume()
	}
	a.updateSize(process)
	if sig != 0 {
		process.Signal(sig)
	}
}

// suspend stops the command and then this process, unless there is no shell that could resume them.
func (a *attachment) suspend(process *client.Process) {
	if !terminal.UnderJobControl() {
		return
	}
	if a.keyboard != nil {
		a.keyboard.Release()
	}
	process.SignalAndWait(tunnel.SIGTSTP, time.Second)
	terminal.StopSelf()
}

func (a *attachment) updateSize(process *client.Process) {
	if a.console == nil || !a.console.options.TTY {
		return
	}
	if size := a.currentSize(); size != a.size {
		a.size = size
		process.Resize(size)
	}
}

// stopWithCommand completes a Ctrl-Z that was typed in raw mode, and that therefore stopped only the command.
func (a *attachment) stopWithCommand(process *client.Process) {
	if a.keyboard == nil || !a.keyboard.Raw() {
		return
	}
	if !terminal.UnderJobControl() {
		process.Signal(tunnel.SIGCONT) // No shell could resume the job.
		return
	}
	// The mode is restored first, because the shell takes the terminal as soon as any process of the job has stopped.
	a.keyboard.Release()
	terminal.StopJob()
}

// keyboard reads the terminal, and remembers whether the last key was a Ctrl-C in raw mode.
type keyboard struct {
	*terminal.Keyboard
	interrupted atomic.Bool
}

func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC = 3
	n, err := k.Keyboard.Read(p)
	// Enter does not count as a key, because people press it when a command is slow to obey Ctrl-C.
	if typed := bytes.TrimRight(p[:n], "\r\n"); len(typed) > 0 {
		k.interrupted.Store(typed[len(typed)-1] == ctrlC && k.Raw())
	}
	return n, err
}
