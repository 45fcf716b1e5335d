// Package factory describes a provider to the rest of the program: its name, its settings, and how to construct it.
// Each provider's package exports one Factory, and cmd/registry.go lists them.
package factory

import (
	"io/fs"
	"slices"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// Factory describes one provider.
type Factory struct {
	// Section gives the provider's name and declares its settings.
	Section config.Section
	// New constructs the provider. It runs for every command, so it must not open a connection.
	// The provider gets its own settings with config.SettingsOf.
	New func(host Host, settings *config.Loaded) provider.Provider
	// ControlSockets, if set, returns the host's sockets that control this provider, such as an engine's.
	// A sandbox that could reach such a socket could escape.
	ControlSockets func(host Host) []string
	// ImageSource, if set, gives other providers the images of this provider's engine. It must not open a connection.
	ImageSource func(host Host) provider.ImageSource
}

// Host is what one provider is told about the host.
type Host struct {
	// Env is the environment of the command. A provider reads variables from it, and not from the process.
	Env hostenv.Env
	// StateDir is the user's state directory, which no sandbox may see.
	StateDir string
	// CacheDir belongs to this provider alone, and is for files that can be made again. It may not exist yet.
	CacheDir string
	// SandboxDir belongs to this provider alone, and is for its sandboxes' files,
	// which may be the only copy of the user's changes. It may not exist yet.
	SandboxDir string
	// Guests supplies the guest program for each architecture.
	Guests binary.Store
	// Assets holds the files embedded in the program, laid out as in the module's root.
	Assets fs.FS
	Log    provider.Log
	// ControlSockets returns the control sockets of every provider. List.Registry sets it.
	ControlSockets func() []string
	// EngineImages returns the ImageSource of the first provider that has one, or nil. The caller must close it.
	// List.Registry sets it.
	EngineImages func() provider.ImageSource
	// RunsImagesWithoutEngine reports whether some provider can run an image on this host with no engine.
	// List.Registry sets it, and it must not be called before that has returned.
	RunsImagesWithoutEngine func() bool
}

// List holds the factories in the order that provider.Auto prefers their providers.
type List []Factory

// Sections returns the providers' settings, for config.Schema.
func (l List) Sections() []config.Section {
	var sections []config.Section
	for _, f := range l {
		sections = append(sections, f.Section)
	}
	return sections
}

// Registry constructs every provider. The schema of settings must hold l.Sections.
// hostFor returns the Host for the provider with the given name.
func (l List) Registry(settings *config.Loaded, hostFor func(name string) Host) provider.Registry {
	var registry provider.Registry
	for _, f := range l {
		host := hostFor(f.Section.Name)
		host.ControlSockets = func() []string { return l.controlSockets(hostFor) }
		host.EngineImages = func() provider.ImageSource { return l.imageSource(hostFor) }
		host.RunsImagesWithoutEngine = func() bool { return slices.ContainsFunc(registry, unpacksImagesHere) }
		registry = append(registry, f.New(host, settings))
	}
	return registry
}

func (l List) controlSockets(hostFor func(name string) Host) []string {
	var sockets []string
	for _, f := range l {
		if f.ControlSockets != nil {
			sockets = append(sockets, f.ControlSockets(hostFor(f.Section.Name))...)
		}
	}
	return sockets
}

func (l List) imageSource(hostFor func(name string) Host) provider.ImageSource {
	for _, f := range l {
		if f.ImageSource != nil {
			return f.ImageSource(hostFor(f.Section.Name))
		}
	}
	return nil
}

// unpacksImagesHere reports whether a provider keeps images of its own, and suits this host.
func unpacksImagesHere(p provider.Provider) bool {
	features := p.Features()
	return features.ImagePruner != nil && features.Detector != nil && features.Detector.Suits()
}
