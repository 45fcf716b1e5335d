package cmd

import (
	"io/fs"
	"os"

	"parallel-cc/internal/config"
	"parallel-cc/internal/docker"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/e2b"
	"parallel-cc/internal/provider/kube"
	"parallel-cc/internal/provider/native"
	"parallel-cc/internal/session"
)

// providerNames are those of registry, in its order.
func providerNames() []string { return []string{"docker", native.Name, e2b.Name, kube.Name} }

// registry is the one list of back ends, in the order that auto prefers them. Guests are also looked for in shared.
func (a *app) registry(settings *config.Loaded, store, shared session.Store, log provider.Log) provider.Registry {
	recipe, _ := fs.Sub(a.build.Assets, "docker") // fails only for a malformed name
	guests := binary.Store{
		Source: a.build.Assets, Dir: store.GuestDir(), Borrow: shared.GuestDir(),
		Compiling: func() { log.Status("compiling the sandbox's guest, once") },
	}
	machine, k := docker.ThisMachine(), settings.Kubernetes
	return provider.Registry{
		docker.New(docker.Options{
			Machine: machine, Dir: store.ProviderDir("docker"), Guests: guests, Log: log,
			LabelPrefix: settings.Docker.LabelPrefix, NetworkName: settings.Docker.NetworkName,
			BuildContext: recipe, BaseImage: settings.Docker.BaseImage, HasImage: settings.Origin("providers.docker.image").Layer != config.Default,
		}),
		native.New(native.Options{
			Dir: store.SandboxDir(native.Name), StateDir: shared.Dir, Checkout: settings.Checkout(), DenyRead: settings.DeniedPaths(),
			Sockets: func() []string { return machine.Sockets(log) }, Getenv: os.Getenv, Root: "/", Guests: guests, Log: log,
		}),
		e2b.New(e2b.Options{
			Getenv: os.Getenv, HourlyRate: settings.Budget.E2BHourlyRate, Grace: settings.E2B.Grace, KeepFor: settings.E2B.KeepFor, Guests: guests, Log: log,
		}),
		kube.New(kube.Options{
			Context: k.Context, Namespace: k.Namespace, CPURequest: k.CPURequest, MemoryRequest: k.MemoryRequest, Disk: k.Disk, PullSecrets: k.PullSecrets,
			Grace: k.Grace, Lifetime: k.Lifetime, StartTimeout: k.StartTimeout, Guests: guests, Log: log,
		}),
	}
}
