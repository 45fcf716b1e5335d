// Package provider defines what a sandbox back end must do.
//
// A back end only makes, reaches and removes sandboxes. Everything that
// happens inside one goes through the guest, and so is the same for all.
package provider

import (
	"context"
	"errors"
	"io"
)

var (
	// ErrNotFound means that no sandbox has the given id.
	ErrNotFound = errors.New("no such sandbox")
	// ErrFilesGone means that a workspace to reopen has surely ceased to exist, as a pod's does after a while.
	ErrFilesGone = errors.New("the sandbox's files are gone")
	// ErrCannotSee means that the back end does not share this machine's files.
	ErrCannotSee = errors.New("the engine cannot see this machine's files")
)

// Provider is a back end. It refuses what it cannot enforce, and never accepts
// and ignores. Its methods are safe for concurrent use.
type Provider interface {
	Name() string
	Capabilities() Capabilities
	// Probe finds out whether spec could be created, and changes nothing.
	Probe(ctx context.Context, spec Spec) Report
	// Create makes a sandbox. Destroy cleans up after a failed Create too.
	Create(ctx context.Context, spec Spec) (Instance, error)
	// Dial returns a byte stream to the guest, and the first starts the sandbox.
	// Unless it is kept, a sandbox ends with its first stream. Closing the
	// stream interrupts its reads and writes.
	Dial(ctx context.Context, id ID) (io.ReadWriteCloser, error)
	Inspect(ctx context.Context, id ID) (Instance, error)
	// List returns the sandboxes that were created with this Spec.Owner.
	List(ctx context.Context, owner string) ([]Instance, error)
	// Destroy returns once the sandbox is gone, though the deletion of a large
	// workspace may go on. An absent one is no error.
	Destroy(ctx context.Context, id ID) error
	// Close releases connections, and leaves the sandboxes as they are.
	Close() error
}

// Capabilities says what a back end can do at best; Probe knows this machine.
type Capabilities struct {
	Images           bool `json:"images"`
	BindMounts       bool `json:"bindMounts"`
	ResourceLimits   bool `json:"resourceLimits"`
	NetworkIsolation bool `json:"networkIsolation"`
	// Remote means that sandboxes are reached only over a network, through a process
	// inside. One that loses its owner ends its commands, but lingers with its files.
	Remote bool `json:"remote"`
}

// Names lists the capabilities in words.
func (c Capabilities) Names() []string {
	var names []string
	add := func(has bool, name string) {
		if has {
			names = append(names, name)
		}
	}
	add(c.Images, "images")
	add(c.BindMounts, "bind mounts")
	add(c.ResourceLimits, "resource limits")
	add(c.NetworkIsolation, "network isolation")
	add(c.Remote, "remote")
	return names
}

// State is where a sandbox is in its life.
type State string

// The states of a sandbox.
const (
	Created State = "created"
	Running State = "running"
	Paused  State = "paused"
	Stopped State = "stopped"
)

// Instance describes a sandbox.
type Instance struct {
	ID ID
	// Handle is the back end's own name for it, such as a container id.
	Handle string
	State  State
	// FilesOnly is set, by List, if all that remains of it is a workspace of its own.
	FilesOnly bool
	// Applied is known only from Create.
	Applied Applied
}

// Applied is what a back end made of the choices that a Spec left to it.
type Applied struct {
	User   string // uid:gid
	Limits Limits // zero where none is enforced
	Cache  bool
	// HostUser means that what the sandbox writes belongs to the host's user.
	HostUser bool
	// Machine means that it is a virtual machine, whose confinement cannot be seen from inside.
	Machine bool
	// Fenced means that it has a network interface, which was shown to lead nowhere.
	Fenced bool
	// Image is the id of the image, and Guest where the sandbox has the guest.
	Image, Guest string
	// Volumes are the paths at which the image asks for one.
	Volumes []string
	// Covers are the paths inside at which the back end itself hides a file of the host.
	Covers []string
}

// Log is how a back end speaks to the user.
type Log interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	// Status shows passing progress, on a terminal only. Empty text clears it.
	Status(text string)
}

// CannotSeeRemedy goes with ErrCannotSee.
const CannotSeeRemedy = "use --workspace auto or copy, without --mount; or share the checkout and the state directory with the engine's virtual machine"

// SettingError is the refusal of one of the user's settings.
type SettingError struct {
	// Setting is the name of its flag.
	Setting string
	Err     error
}

func (e *SettingError) Error() string { return "--" + e.Setting + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }
