// Package native is the back end for a Linux machine with no engine. It confines
// the host's own tools with bubblewrap, and so needs no image.
package native

import (
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
)

// Name is the provider's.
const Name = "native"

// Options configures the back end.
type Options struct {
	// Dir has a directory for each sandbox, which may hold the only copy of its work.
	Dir string
	// StateDir and Checkout, which is resolved, are never shown where they are on the host.
	// No program is taken from Checkout, which a sandbox can write.
	StateDir, Checkout string
	// DenyRead holds absolute host paths that no sandbox may see.
	DenyRead []string
	// Sockets returns those that lead to an engine.
	Sockets func() []string
	Getenv  func(name string) string
	// Root is "/", but for tests of what the kernel's settings say.
	Root   string
	Guests binary.Store
	Log    provider.Log
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{BindMounts: true, ResourceLimits: true, NetworkIsolation: true}
}

// Close implements provider.Provider.
func (*Provider) Close() error { return nil }
