package tunnel

import "time"

// Exec describes a command to run.
type Exec struct {
	// Args is the program and its arguments. If it is empty, the guest runs bash, or sh in an image without bash.
	Args []Raw `json:"args"`
	// Env overrides the image's variables.
	Env []Raw `json:"env,omitempty"`
	// DefaultEnv sets only the variables that the image does not set.
	DefaultEnv []Raw `json:"defaultEnv,omitempty"`
	// EnvFile names an optional file of NUL-terminated variables. They override the image's, but not Env.
	EnvFile Raw `json:"envFile,omitempty"`
	// PathPrefix is a directory to put at the front of PATH.
	PathPrefix Raw `json:"pathFirst,omitempty"`
	// KeepBackground lets the command's background processes live on, unless it was interrupted or timed out.
	KeepBackground bool `json:"lasting,omitempty"`
	Dir            Raw  `json:"dir,omitempty"`
	Umask          int  `json:"umask"`
	// Terminal, if set, puts stdin and stdout on a pseudo-terminal.
	Terminal *Terminal `json:"terminal,omitempty"`
	// MergeStderr gives stderr the same file as stdout, which keeps their output in order.
	MergeStderr bool `json:"mergeStderr,omitempty"`
	// Timeout is how long the command may run before it is sent SIGTERM. After a further Grace, it is killed.
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
	// Descriptors are the command's descriptors above 2.
	Descriptors []ExecDescriptor `json:"descriptors,omitempty"`
	// Inherited is nil for a command that parallel-cc runs for its own purposes.
	Inherited *Inherited `json:"inherited,omitempty"`
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	Size Size `json:"size"`
	// Echo makes the terminal print its input. It is off when the input is data that nobody types.
	Echo bool `json:"echo,omitempty"`
}

// Size is the size of a terminal in characters.
type Size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Exit says how a command ended. Some of its output may arrive later.
type Exit struct {
	Code     int    `json:"code"`
	Signal   Signal `json:"signal,omitempty"`
	TimedOut bool   `json:"timedOut,omitempty"`
	// OOMKilled reports that the memory limit killed some process while the command ran.
	OOMKilled bool `json:"oomKilled,omitempty"`
	// PidsExhausted reports that the process limit refused a fork while the command ran.
	PidsExhausted bool `json:"pidsExhausted,omitempty"`
	// LostMount is the path of the watched mount whose loss has ended the sandbox, if that has happened.
	LostMount Raw `json:"lostMount,omitempty"`
	// Stopping reports that a Lease has run out, and every process has been sent SIGTERM.
	// The first release's guest never sets it.
	Stopping bool `json:"stopping,omitempty"`
}

// Valid reports whether a process could have ended this way. Without this check,
// an exit code such as 256 would reach the user's shell as success.
func (e Exit) Valid() bool {
	if e.Signal != 0 {
		return e.Signal > 0 && e.Signal <= maxSignal && e.Code == e.Signal.ExitCode()
	}
	return e.Code >= 0 && e.Code <= 255
}

// Signal is the Linux number of a signal, whatever system the host runs.
type Signal int

// These are the signals that the host sends or interprets.
const (
	SIGHUP  Signal = 1
	SIGINT  Signal = 2
	SIGQUIT Signal = 3
	SIGKILL Signal = 9
	SIGUSR1 Signal = 10
	SIGUSR2 Signal = 12
	SIGPIPE Signal = 13
	SIGTERM Signal = 15
	SIGCONT Signal = 18
	SIGTSTP Signal = 20

	maxSignal Signal = 64
)

// ExitCode returns the status that a shell reports for a process killed by s.
func (s Signal) ExitCode() int { return 128 + int(s) }
