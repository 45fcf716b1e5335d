package kube

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// Factory describes this provider to the rest of the program.
func Factory() factory.Factory {
	return factory.Factory{
		Section: config.Section{
			Name:          Name,
			ListOrder:     2,
			BorrowedFlags: []string{"image", "pull"},
			New:           func() config.ProviderSettings { return &settings{} },
		},
		New: newFromSettings,
	}
}

func newFromSettings(host factory.Host, loaded *config.Loaded) provider.Provider {
	options := config.SettingsOf[*settings](loaded).options
	options.Guests = host.Guests
	options.Log = host.Log
	return New(options)
}
