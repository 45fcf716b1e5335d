package native

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// Factory describes this provider to the rest of the program.
func Factory() factory.Factory {
	return factory.Factory{
		Section: config.Section{
			Name:      Name,
			ListOrder: 3,
			New:       func() config.ProviderSettings { return &settings{} },
		},
		New: newFromSettings,
	}
}

func newFromSettings(host factory.Host, loaded *config.Loaded) provider.Provider {
	return New(Options{
		Dir:      host.SandboxDir,
		StateDir: host.StateDir,
		Checkout: loaded.Checkout(),
		DenyRead: config.SettingsOf[*settings](loaded).deniedOutsideCheckout(loaded),
		Sockets:  host.ControlSockets,
		Getenv:   host.Env.Get,
		Root:     "/",
		Guests:   host.Guests,
		Log:      host.Log,
	})
}
