package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// app is what the commands share.
type app struct {
	streams terminal.Streams
	build   Build
	log     *terminal.Printer
	env     hostenv.Env
	signals *signals.Process
	// args are the program's, after its name.
	args []string
	// inBackground is set in the copy of the program that --detach starts.
	inBackground bool
	// providers are the back ends, once one has been chosen.
	providers provider.Registry
	// atExit, if set, comes after the last word.
	atExit func()
	// json, quiet and verbose are the flags of the command that runs.
	json, quiet, verbose bool
}

// place is where a command runs.
type place struct {
	store    session.StateDir
	checkout workspace.Checkout
	sources  config.Sources
}

// locate finds the state directory and the checkout.
func (a *app) locate(command *cobra.Command, repo string) (s place, err error) {
	if s.store, err = session.Locate(a.env); err != nil {
		return s, err
	}
	s.checkout, err = workspace.FindCheckout(config.HostPath(a.env, repo))
	s.sources = config.Sources{StateDir: s.store.Path, Checkout: s.checkout.Top, Schema: schema(), Env: a.env, Flags: command.Flags()}
	s.sources.Prompt = carriesOutPrompt(command.Flags())
	return s, err
}

func carriesOutPrompt(flags *pflag.FlagSet) bool {
	// A command that lacks one of these flags gets false.
	multi, _ := flags.GetBool("multi")
	commands, _ := flags.GetBool("exec")
	return flags.Changed("prompt") || flags.Changed("prompt-file") || (multi && !commands)
}

// load reads the configuration, and sets how much we say.
func (a *app) load(s place) (*config.Loaded, error) {
	loaded, err := config.Load(s.sources)
	if err != nil {
		return nil, err
	}
	switch {
	case a.verbose && a.quiet:
		return nil, hint.New("--quiet and --verbose contradict each other", "leave one out")
	case a.verbose, !a.quiet && loaded.LogLevel == config.LogDebug:
		a.log.SetLevel(terminal.LevelDebug)
	case a.quiet, loaded.LogLevel == config.LogError:
		a.log.SetLevel(terminal.LevelError)
	}
	for _, warning := range loaded.Warnings {
		a.log.Warnf("%s", warning)
	}
	return loaded, nil
}

// withProvider calls use with the chosen back end.
func (a *app) withProvider(s place, use func(*config.Loaded, provider.Provider) error) error {
	return a.withRegistry(s, func(loaded *config.Loaded, _ provider.Registry, chosen provider.Provider) error {
		return use(loaded, chosen)
	})
}

// withRegistry is withProvider that also passes the other back ends.
func (a *app) withRegistry(s place, use func(*config.Loaded, provider.Registry, provider.Provider) error) error {
	loaded, err := a.load(s)
	if err != nil {
		return err
	}
	registry := a.registry(loaded, s.store, s.store, a.log)
	defer registry.Close()
	chosen, err := registry.Choose(loaded.Provider)
	if err != nil {
		return err
	}
	if err := loaded.CheckFlagsFor(chosen.Name()); err != nil {
		return err
	}
	a.providers = registry
	return loaded.Blame(use(loaded, registry, chosen))
}

func (a *app) runner(s place, chosen provider.Provider) run.Runner {
	return run.Runner{Sandboxes: a.manager(s, chosen), Streams: a.streams, Env: a.env, Log: a.log, Umask: readUmask()}
}

func (a *app) manager(s place, chosen provider.Provider) sandbox.Manager {
	return sandbox.Manager{Provider: chosen, Providers: a.providers, State: s.store, Log: a.log}
}

func (a *app) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&a.json, "json", false, "print the result as one JSON document")
}

func (a *app) addOutputFlags(command *cobra.Command) {
	a.addJSONFlag(command)
	command.Flags().BoolVarP(&a.quiet, "quiet", "q", false, "say nothing of our own but errors")
	command.Flags().BoolVar(&a.verbose, "verbose", false, "tell of each step on stderr")
}

// addSettingFlags defines the flags of the settings, or only the named ones.
func (a *app) addSettingFlags(command *cobra.Command, only ...string) {
	settings := schema()
	settings.AddFlags(command.Flags(), only...)
	for name, choices := range map[string][]string{
		"provider":    settings.Choices("provider"),
		"pull":        settings.Choices("pull"),
		"workspace":   settings.Choices("workspace"),
		"tty":         settings.Choices("tty"),
		"auth-method": settings.Choices("auth-method"),
		"allow-host":  allow.Presets(),
		"network":     {provider.NetworkNone, provider.NetworkBridge, provider.NetworkHost},
	} {
		// It fails for a flag that this command lacks.
		_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
}
