package native

import (
	"path/filepath"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// Factory describes this provider to the rest of the program.
func Factory() factory.Factory {
	return factory.Factory{
		Section: config.Section{
			Name:          Name,
			ListOrder:     3,
			BorrowedFlags: []string{"image", "pull"},
			New:           func() config.ProviderSettings { return &settings{} },
		},
		New: newFromSettings,
	}
}

func newFromSettings(host factory.Host, loaded *config.Loaded) provider.Provider {
	return New(Options{
		Dir:          host.SandboxDir,
		StateDir:     host.StateDir,
		CacheDir:     host.CacheDir,
		ImageDir:     filepath.Join(host.StateDir, "images"),
		EngineImages: host.EngineImages,
		HasPullFlag:  loaded.Origin(dockerPullKey).Layer == config.Flag,
		Checkout:     loaded.Checkout(),
		DenyRead:     config.SettingsOf[*settings](loaded).deniedOutsideCheckout(loaded),
		Sockets:      host.ControlSockets,
		Env:          host.Env,
		Root:         "/",
		Guests:       host.Guests,
		Log:          host.Log,
	})
}
