package e2b

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
)

// Factory describes this provider to the rest of the program.
func Factory() factory.Factory {
	return factory.Factory{
		Section: config.Section{
			Name:        Name,
			ListOrder:   4,
			GeneralKeys: []string{"uploadIgnorePatterns"},
			// The TypeScript parallel-cc shares the user's file, and may have stored other keys in this section.
			AllowUnknownKeys: true,
			New:              func() config.ProviderSettings { return &settings{} },
		},
		New: newFromSettings,
	}
}

func newFromSettings(host factory.Host, loaded *config.Loaded) provider.Provider {
	options := config.SettingsOf[*settings](loaded).options
	options.Getenv = host.Env.Get
	options.Guests = host.Guests
	options.Log = host.Log
	return New(options)
}
