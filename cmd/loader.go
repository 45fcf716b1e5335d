package cmd

import (
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/factory"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// scope says which settings count for a command.
type scope struct {
	// repo is a directory in the checkout. Empty means the working directory.
	repo string
	// flags holds the command's flags of settings. It is nil for a command that has none.
	flags *pflag.FlagSet
	// ignoreUntrusted skips a project's file that lacks trust. It is for commands that start no sandbox from that file.
	ignoreUntrusted bool
	// prompt means that the command runs a prompt.
	prompt bool
}

// loader loads the settings of one checkout, and opens the providers.
type loader struct {
	process  process
	output   outputFlags
	state    session.StateDir
	checkout workspace.Checkout
	sources  config.Sources
}

// newLoader applies --quiet and --verbose, and finds the state directory and the checkout. It reads no settings yet.
func newLoader(p process, output outputFlags, s scope) (loader, error) {
	if err := output.check(); err != nil {
		return loader{}, err
	}
	output.setLogLevel(p.log, config.LogWarn)
	state, err := session.Locate(p.env)
	if err != nil {
		return loader{}, err
	}
	checkout, err := workspace.FindCheckout(config.HostPath(p.env, s.repo))
	if err != nil {
		return loader{}, err
	}
	sources := config.Sources{
		Schema:          schema(),
		StateDir:        state.Path,
		Checkout:        checkout.Top,
		Env:             p.env,
		Flags:           s.flags,
		IgnoreUntrusted: s.ignoreUntrusted,
		Prompt:          s.prompt,
	}
	return loader{process: p, output: output, state: state, checkout: checkout, sources: sources}, nil
}

// loadSettings reads the settings, sets the level of the program's messages, and prints the settings' warnings.
func (l loader) loadSettings() (*config.Loaded, error) {
	settings, err := config.Load(l.sources)
	if err != nil {
		return nil, err
	}
	l.output.setLogLevel(l.process.log, settings.LogLevel)
	for _, warning := range settings.Warnings {
		l.process.log.Warnf("%s", warning)
	}
	return settings, nil
}

// providerWork is work that needs the providers. manager.Provider is the provider that the settings choose.
type providerWork func(settings *config.Loaded, manager sandbox.Manager) error

// withProviders loads the settings, and keeps the providers open while work runs.
func (l loader) withProviders(work providerWork) error {
	settings, err := l.loadSettings()
	if err != nil {
		return err
	}
	return l.openProviders(settings, func(manager sandbox.Manager) error {
		if err := settings.CheckFlagsFor(manager.Provider.Name()); err != nil {
			return err
		}
		return work(settings, manager)
	})
}

// openProviders keeps the providers open while work runs. If a provider refuses a setting, the error says where the
// user wrote that setting.
func (l loader) openProviders(settings *config.Loaded, work func(sandbox.Manager) error) error {
	registry := l.newRegistry(settings, l.state, l.process.log)
	defer registry.Close()
	chosen, err := registry.Choose(settings.Provider)
	if err != nil {
		return err
	}
	manager := sandbox.Manager{Provider: chosen, Providers: registry, State: l.state, Log: l.process.log}
	return settings.Blame(work(manager))
}

// newRegistry constructs the providers, with their files in dir. That is the user's state directory, except for the
// doctor's temporary sandboxes. Compiled guests are looked for in both directories.
func (l loader) newRegistry(settings *config.Loaded, dir session.StateDir, log provider.Log) provider.Registry {
	guests := binary.Store{
		Source:      l.process.build.Assets,
		Dir:         dir.GuestDir(),
		ReadOnlyDir: l.state.GuestDir(),
		OnCompile:   func() { log.Status("compiling the helper program that runs inside sandboxes (first use only)") },
	}
	return factories().Registry(settings, func(name string) factory.Host {
		return factory.Host{
			Env:        l.process.env,
			StateDir:   l.state.Path,
			CacheDir:   dir.ProviderDir(name),
			SandboxDir: dir.SandboxDir(name),
			Guests:     guests,
			Assets:     l.process.build.Assets,
			Log:        log,
		}
	})
}
