package client

import (
	"io"
	"time"

	"parallel-cc/internal/tunnel"
)

// Grace is how long a command may take to exit after SIGTERM or SIGHUP, before it is killed.
const Grace = 10 * time.Second

// Command describes a program to run in a sandbox.
type Command struct {
	// Args is the program and its arguments. If it is empty, the guest runs a shell.
	Args []string
	// Env overrides the image's variables.
	Env []string
	// DefaultEnv sets only the variables that the image does not set.
	DefaultEnv []string
	// EnvFile names an optional file of NUL-terminated variables inside the sandbox.
	// They override the image's, but not Env.
	EnvFile string
	// PathPrefix is a directory to put at the front of PATH.
	PathPrefix string
	// KeepBackground lets the command's background processes live on, unless it was interrupted or timed out.
	KeepBackground bool
	Dir            string
	Umask          int
	// Timeout is how long the command may run before it is sent SIGTERM. After a further Grace, it is killed.
	Timeout time.Duration
	// Terminal, if set, puts stdin and stdout on a pseudo-terminal.
	Terminal *tunnel.Terminal
	// Stdin is the command's input. If it is nil, the input is empty.
	Stdin io.Reader
	// Stdout receives the command's output. If it is nil, the output is discarded.
	Stdout io.Writer
	// Stderr receives the command's errors. If it is nil, they share the file of stdout, which keeps both in order.
	Stderr io.Writer
	// Descriptors are the command's descriptors above 2.
	Descriptors []Descriptor
	// Inherited is nil for a command that parallel-cc runs for its own purposes.
	Inherited *tunnel.Inherited
}

func (c Command) request() tunnel.Request {
	return tunnel.Request{Exec: &tunnel.Exec{
		Args:           tunnel.Convert[tunnel.Raw](c.Args),
		Env:            tunnel.Convert[tunnel.Raw](c.Env),
		DefaultEnv:     tunnel.Convert[tunnel.Raw](c.DefaultEnv),
		EnvFile:        tunnel.Raw(c.EnvFile),
		PathPrefix:     tunnel.Raw(c.PathPrefix),
		KeepBackground: c.KeepBackground,
		Dir:            tunnel.Raw(c.Dir),
		Umask:          c.Umask,
		Terminal:       c.Terminal,
		MergeStderr:    c.Stderr == nil,
		Timeout:        c.Timeout,
		Grace:          Grace,
		Inherited:      c.Inherited,
	}}
}

func (c Command) outputs() []io.Writer {
	return []io.Writer{orDiscard(c.Stdout), orDiscard(c.Stderr)}
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}
