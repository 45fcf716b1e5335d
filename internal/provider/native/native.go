// Package native is the provider for a Linux host that has no container engine. It uses bubblewrap
// to confine either the host's own tools, or an image that package rootfs has unpacked.
//
// Create plans the sandbox's file system and limits, and stores the plan in the sandbox's directory.
// The first Dial, or a later Resume, starts bubblewrap from that plan, unless Create has done so to save time.
package native

import (
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// Name is the name by which users choose this provider.
const Name = "native"

// Options configures the provider.
type Options struct {
	// Dir holds a directory for each sandbox, which may hold the only copy of that sandbox's changes.
	Dir string
	// StateDir is the user's state directory. A sandbox never sees it at its host path.
	StateDir string
	// CacheDir is for files that can be made again.
	CacheDir string
	// ImageDir holds the unpacked images.
	ImageDir string
	// EngineImages, if set, returns the images of the host's container engine, or nil.
	EngineImages func() provider.ImageSource
	// HasPullFlag means that the command line has --pull, which is refused for a sandbox without an image.
	HasPullFlag bool
	// Checkout is the resolved path of the checkout. A sandbox sees its files only in the workspace.
	// The provider runs no program from it, because a sandbox can write there.
	Checkout string
	// DenyRead holds absolute host paths that no sandbox may see.
	DenyRead []string
	// Sockets returns the host's sockets that control an engine.
	Sockets func() []string
	Env     hostenv.Env
	// Root is the directory that holds proc/sys. It is "/", except in tests that supply the kernel's settings.
	Root   string
	Guests binary.Store
	Log    provider.Log
}

// Name implements provider.Provider.
func (*Provider) Name() string { return Name }

// Capabilities implements provider.Provider.
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		Images:           true,
		HostTools:        true,
		BindMounts:       true,
		ResourceLimits:   true,
		NetworkIsolation: true,
	}
}
