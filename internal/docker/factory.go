package docker

import (
	"io/fs"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// Name is the provider's name.
const Name = "docker"

// Factory describes this provider to the rest of the program.
func Factory() factory.Factory {
	return factory.Factory{
		Section: config.Section{
			Name:        Name,
			ListOrder:   1,
			GeneralKeys: []string{"previewUrlTemplate", "uploadIgnorePatterns"},
			New:         func() config.ProviderSettings { return &settings{} },
		},
		New:            newFromSettings,
		ControlSockets: controlSockets,
		ImageSource:    newImageSource,
	}
}

func newFromSettings(host factory.Host, loaded *config.Loaded) provider.Provider {
	own := config.SettingsOf[*settings](loaded)
	buildContext, _ := fs.Sub(host.Assets, "docker") // Sub fails only for a malformed name.
	return New(Options{
		Machine:      machineOf(host),
		Dir:          host.CacheDir,
		Guests:       host.Guests,
		Log:          host.Log,
		LabelPrefix:  own.labelPrefix,
		NetworkName:  own.networkName,
		BuildContext: buildContext,
		BaseImage:    own.baseImage,
		NeedsEngine:  func() bool { return imageNeedsEngine(host, loaded) },
	})
}

// imageNeedsEngine reports whether the user has named an image that an engine should run. An engine that is installed
// comes first even if it is stopped, so that the same command does not change its provider from one day to the next.
func imageNeedsEngine(host factory.Host, loaded *config.Loaded) bool {
	if loaded.Origin(imageKey).Layer == config.Default {
		return false
	}
	return installedPackaging(machineOf(host)) != packagingUnknown || !host.RunsImagesWithoutEngine()
}

func controlSockets(host factory.Host) []string {
	machine := machineOf(host)
	// An endpoint that is misconfigured has no socket, so the error does not matter here.
	configured, _ := findEndpoints(machine, host.Log)
	return engineSockets(machine, configured...)
}

func machineOf(host factory.Host) Machine {
	machine := ThisMachine()
	machine.Getenv = host.Env.Get
	return machine
}

// withoutEngineHint names the other way to run an image.
func withoutEngineHint(m Machine) string {
	switch {
	case m.OS != "linux":
		return "or use Linux or WSL 2 with bubblewrap, where --provider native runs an image without an engine"
	case m.Installed("bwrap"):
		return "or use --provider native, which runs an image without an engine"
	}
	return "or install bubblewrap, with which --provider native runs an image without an engine"
}
