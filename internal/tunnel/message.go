package tunnel

import (
	"encoding/base64"
	"time"
)

// Raw is a string of arbitrary bytes. Arguments, variables and paths need not
// be UTF-8, and plain JSON strings would corrupt them.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	*r = Raw(decoded)
	return err
}

// Convert changes a list between string and Raw.
func Convert[To, From ~string](list []From) []To {
	converted := make([]To, len(list))
	for i, s := range list {
		converted[i] = To(s)
	}
	return converted
}

// Request opens a call. Exactly one field is set.
type Request struct {
	// Exec has two pipes: stdin with stdout, and stderr.
	Exec *Exec `json:"exec,omitempty"`
	// Upload unpacks the tar archive on its pipe into a directory.
	Upload *Transfer `json:"upload,omitempty"`
	// Download writes a file or directory to its pipe as a tar archive.
	Download *Transfer `json:"download,omitempty"`
	// List writes an Entry to its pipe, as a frame, for all that is below a directory.
	List *Transfer `json:"list,omitempty"`
	// Fetch reads NUL-terminated names from its pipe, relative to a directory,
	// and writes those files and links back as a tar archive.
	Fetch *Transfer `json:"fetch,omitempty"`
	// Examine writes an Examination to its pipe, as one frame.
	Examine *Examine `json:"examine,omitempty"`
	// Listen reports Listening, and keeps that socket open until the call closes.
	Listen *Socket `json:"listen,omitempty"`
	// Accept waits for a connection to a socket that Listen reported. It then
	// reports Connected, and the call is a Conn.
	Accept *Socket `json:"accept,omitempty"`
	// Connect is Accept for a connection that the guest makes, to a port of its loopback.
	Connect uint16 `json:"connect,omitempty"`
	// Remove reads names as Fetch does, and deletes each with all that is in it.
	Remove *Transfer `json:"remove,omitempty"`
	Lease  *Lease    `json:"lease,omitempty"`
	Swap   *Swap     `json:"swap,omitempty"`
}

// Lease limits the life of things in a sandbox that outlives its tunnels.
// Nothing can lift a limit.
type Lease struct {
	// Tether ends the sandbox with this tunnel.
	Tether bool `json:"tether,omitempty"`
	// After Timeout every process gets TERM, and the sandbox ends within Grace.
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
	// Clear kills every process but the guest, and fails if one is left.
	Clear bool `json:"clear,omitempty"`
	// Scratch is a path to delete when this tunnel ends.
	Scratch Raw `json:"scratch,omitempty"`
}

// Socket is an address inside the sandbox, as package net writes it.
type Socket struct {
	Network string `json:"network"`
	Address string `json:"address"`
	// Queue makes Listen succeed at an address that is in use, and take it once it is free.
	Queue bool `json:"queue,omitempty"`
}

func (r Request) pipes() int {
	if r.Exec != nil {
		return 2
	}
	return 1
}

// Exec describes a command.
type Exec struct {
	// Args is the program and its arguments. Empty means the image's best shell.
	Args []Raw `json:"args"`
	// Env overrides the image's variables; DefaultEnv only fills their gaps.
	Env        []Raw `json:"env,omitempty"`
	DefaultEnv []Raw `json:"defaultEnv,omitempty"`
	// EnvFile, if it exists, holds NUL-terminated variables that rank just below Env.
	EnvFile Raw `json:"envFile,omitempty"`
	// PathFirst is a directory to put at the front of PATH.
	PathFirst Raw `json:"pathFirst,omitempty"`
	// Lasting spares what the command leaves running, if it ends of its own accord.
	Lasting bool `json:"lasting,omitempty"`
	Dir     Raw  `json:"dir,omitempty"`
	Umask   int  `json:"umask"`
	// Terminal, if set, puts stdin and stdout on a pseudo-terminal.
	Terminal *Terminal `json:"terminal,omitempty"`
	// MergeStderr gives stderr the same file as stdout, which keeps their order.
	MergeStderr bool `json:"mergeStderr,omitempty"`
	// After Timeout the command gets TERM, and after a further Grace, KILL.
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
}

// Terminal describes a pseudo-terminal.
type Terminal struct {
	Size Size `json:"size"`
	// Echo is off when the input is data rather than typing.
	Echo bool `json:"echo,omitempty"`
}

// Size is the size of a terminal in characters.
type Size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

// Confinement is what the kernel says of the guest. A limit of zero is none,
// or one that cannot be seen from inside.
type Confinement struct {
	UID             int      `json:"uid"`
	Capabilities    uint64   `json:"capabilities"` // the bounding set
	NoNewPrivileges bool     `json:"noNewPrivileges"`
	Seccomp         bool     `json:"seccomp"`
	Interfaces      []string `json:"interfaces"` // those that are up, loopback aside
	Memory          int64    `json:"memory"`
	CPUs            float64  `json:"cpus"`
	Pids            int64    `json:"pids"`
}

// Signal is a signal by its Linux number, whatever the host's system.
type Signal int

// The signals that the host sends or interprets.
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

// ExitCode is the status that a shell reports for a process killed by s.
func (s Signal) ExitCode() int { return 128 + int(s) }

// Control is what the host sends during a call. Exactly one field is set.
type Control struct {
	Signal Signal `json:"signal,omitempty"`
	Resize *Size  `json:"resize,omitempty"`
	// Count asks a Listen call for Arrivals.
	Count bool `json:"count,omitempty"`
}

// Event is what the guest sends during a call. Exactly one field is set, and
// the last event is Done or Failure.
type Event struct {
	Started bool `json:"started,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// IgnoredInterrupt means that Ctrl-C was typed at a command that ignores SIGINT.
	IgnoredInterrupt bool      `json:"ignoredInterrupt,omitempty"`
	Listening        *Socket   `json:"listening,omitempty"`
	Arrivals         *Arrivals `json:"arrivals,omitempty"`
	Connected        bool      `json:"connected,omitempty"`
	Exit             *Exit     `json:"exit,omitempty"`
	Done             *Done     `json:"done,omitempty"`
	Failure          *Failure  `json:"failure,omitempty"`
}

// Arrivals accounts for every connection that has been made to a socket.
type Arrivals struct {
	// Accepted counts those that were given to an Accept call.
	Accepted int `json:"accepted"`
	// Queued is set if others still wait for one.
	Queued bool `json:"queued,omitempty"`
}

// Exit says how a command ended. Its output may still be on the way.
type Exit struct {
	Code     int    `json:"code"`
	Signal   Signal `json:"signal,omitempty"`
	TimedOut bool   `json:"timedOut,omitempty"`
	// OOMKilled reports that the memory limit killed a process meanwhile.
	OOMKilled bool `json:"oomKilled,omitempty"`
	// PidsExhausted reports that the process limit refused a fork meanwhile.
	PidsExhausted bool `json:"pidsExhausted,omitempty"`
	// LostMount is the watched mount whose loss has ended the sandbox, if one has.
	LostMount Raw `json:"lostMount,omitempty"`
	// Stopping reports that a Lease has run out, and every process has been sent TERM.
	// The first release's guest never sets it.
	Stopping bool `json:"stopping,omitempty"`
}

// Valid reports whether a process could have ended this way. An exit code of
// 256, say, would otherwise reach the user's shell as success.
func (e Exit) Valid() bool {
	if e.Signal != 0 {
		return e.Signal > 0 && e.Signal <= maxSignal && e.Code == e.Signal.ExitCode()
	}
	return e.Code >= 0 && e.Code <= 255
}

// Done ends a successful call. A pipe reads as ended when the tunnel breaks
// too, so only these counts prove that everything arrived.
type Done struct {
	Sent [2]int64 `json:"sent"`
}

// Reason classifies a Failure.
type Reason string

// The reasons that the host tells apart.
const (
	NotFound      Reason = "not-found"
	NotExecutable Reason = "not-executable"
	BadDirectory  Reason = "bad-directory"
	Changed       Reason = "changed"
	// MountLost has the path of a watched mount as its message.
	MountLost Reason = "mount-lost"
	Other     Reason = "other"
)

// Failure ends a call that the guest could not carry out.
type Failure struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Message }
