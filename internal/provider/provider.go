// Package provider defines what a sandbox provider must do.
//
// A provider only creates, connects to and removes sandboxes. Everything that happens
// inside a sandbox goes through the guest, and so is the same for every provider.
package provider

import (
	"context"
	"io"
	"time"
)

// Provider creates and removes sandboxes. It must refuse a request that it cannot enforce,
// and never accept and ignore one. Its methods are safe for concurrent use.
type Provider interface {
	Name() string
	Capabilities() Capabilities
	Features() Features
	// Probe reports whether a sandbox could be created from spec. It changes nothing.
	Probe(ctx context.Context, spec Spec) Report
	// Create creates a sandbox. If it fails, Destroy removes whatever it left.
	Create(ctx context.Context, spec Spec) (Instance, error)
	// Dial returns a byte stream to the guest. The first call starts the sandbox, and unless Spec.Keep is set
	// the sandbox ends when that first stream closes. Closing a stream interrupts its reads and writes.
	// The stream may implement Leased or Suspendable.
	Dial(ctx context.Context, id ID) (io.ReadWriteCloser, error)
	// Inspect describes one sandbox, or returns ErrNotFound.
	Inspect(ctx context.Context, id ID) (Instance, error)
	// List returns the sandboxes that were created with this Spec.Owner.
	List(ctx context.Context, owner string) ([]Instance, error)
	// Destroy returns once the sandbox is gone, though a large workspace may still be being deleted.
	// It succeeds if the sandbox does not exist.
	Destroy(ctx context.Context, id ID) error
	// Close releases the provider's connections, and leaves the sandboxes as they are.
	Close() error
}

// Capabilities holds the fixed facts about a provider. They describe the best case:
// Probe reports what works on this host.
type Capabilities struct {
	Images           bool `json:"images"`
	BindMounts       bool `json:"bindMounts"`
	ResourceLimits   bool `json:"resourceLimits"`
	NetworkIsolation bool `json:"networkIsolation"`
	// Remote means that a sandbox is reached only over a network, through a process inside it.
	// A remote sandbox that loses its owner ends its commands, but keeps its files for GracePeriod.
	Remote bool `json:"remote"`

	// HostTools means that a sandbox without a Spec.Image has the host's own programs.
	HostTools bool `json:"-"`
	// ExistingContainers means that the provider obeys Spec.Container. It never stops or removes such a container.
	ExistingContainers bool `json:"-"`
	// SlowStart means that the first Dial leaves time enough to prepare a workspace, which then need not compete with
	// Create for the processors.
	SlowStart bool `json:"-"`
	// HourlyRate is what a running sandbox costs, in US dollars. Zero means that it is free.
	HourlyRate float64 `json:"-"`
	// BranchPrefix, if set, replaces the usual prefix of automatic branch names, because users' scripts expect it.
	BranchPrefix string `json:"-"`
	// GracePeriod is how long a sandbox keeps its files after the last contact from the host.
	// Zero means that the files do not expire.
	GracePeriod time.Duration `json:"-"`
}

// Names lists, for display, the capabilities that `parallel-cc providers` reports.
func (c Capabilities) Names() []string {
	var names []string
	for _, capability := range []struct {
		name    string
		present bool
	}{
		{"images", c.Images},
		{"bind mounts", c.BindMounts},
		{"resource limits", c.ResourceLimits},
		{"network isolation", c.NetworkIsolation},
		{"remote", c.Remote},
	} {
		if capability.present {
			names = append(names, capability.name)
		}
	}
	return names
}

// Log prints a provider's messages for the user.
type Log interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	// Status shows a temporary line of progress, only on a terminal. Empty text clears the line.
	Status(text string)
}
