package run

import (
	"io"
	"time"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/inherit"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
)

// Runner holds everything that a run needs from its surroundings. It is a value, and holds no state of its own.
type Runner struct {
	// Sandboxes creates the sandboxes. Its Log and LockTimeout are replaced for each run.
	Sandboxes sandbox.Manager
	Log       Log
	Streams   terminal.Streams
	Env       hostenv.Env
	Umask     int
	// Process has the descriptors, resource limits and time zone that commands inherit.
	Process inherit.Process
	// Launcher starts pool workers. It is needed only for warm sandboxes.
	Launcher pool.Launcher
}

// Log prints messages for the user.
type Log interface {
	sandbox.Log
	// Tipf is like Infof for a message that is useful only at this moment, and so is left out of the session's log.
	Tipf(format string, args ...any)
	// Tee also writes all later messages to the session's log.
	Tee(log io.Writer)
}

// Caller connects a run to whoever started it.
type Caller struct {
	Signals *signals.Source
	// OnDetach is called once a detached command has started. It is required for such a command.
	OnDetach func(Result)
}

// manager returns the sandbox manager for a command with the given timeout.
func (r Runner) manager(timeout time.Duration) sandbox.Manager {
	manager := r.Sandboxes
	manager.Log = r.Log
	manager.LockTimeout = lockTimeout(timeout)
	return manager
}

// lockTimeout returns the bound on each wait for a lock. A user who limits the command's time does not expect to wait
// indefinitely for another process either.
func lockTimeout(commandTimeout time.Duration) time.Duration {
	const minimum = 10 * time.Second // This allows for a process that is merely busy.
	if commandTimeout == 0 {
		return 0
	}
	return max(commandTimeout, minimum)
}
