package cmd

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/docker"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/e2b"
	"parallel-cc/internal/provider/factory"
	"parallel-cc/internal/provider/kube"
	"parallel-cc/internal/provider/native"
	"parallel-cc/internal/session"
)

// factories is the one list of providers, in the order that auto prefers them.
func factories() factory.List {
	return factory.List{
		docker.Factory(),
		native.Factory(),
		e2b.Factory(),
		kube.Factory(),
	}
}

// schema describes every setting, including those of the providers.
func schema() config.Schema {
	return config.Schema{Providers: factories().Sections(), AgentName: "Claude Code"}
}

// registry constructs the providers, with their files in store. shared is the user's own store, which differs
// from store only for the doctor's temporary sandboxes. Guests are looked for in both.
func (a *app) registry(settings *config.Loaded, store, shared session.StateDir, log provider.Log) provider.Registry {
	guests := binary.Store{
		Source: a.build.Assets, Dir: store.GuestDir(), Borrow: shared.GuestDir(),
		Compiling: func() { log.Status("compiling the sandbox's guest, once") },
	}
	return factories().Registry(settings, func(name string) factory.Host {
		return factory.Host{
			Env:        a.env,
			StateDir:   shared.Path,
			CacheDir:   store.ProviderDir(name),
			SandboxDir: store.SandboxDir(name),
			Guests:     guests,
			Assets:     a.build.Assets,
			Log:        log,
		}
	})
}
