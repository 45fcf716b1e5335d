package cmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

// sessionIDFlag is the flag with which the TypeScript parallel-cc names a session.
const sessionIDFlag = "session-id"

// sessionOptions are the options of every command that works on one session.
type sessionOptions struct {
	// id is a session's name, its id, or the start of its id.
	id       string
	output   outputFlags
	settings *pflag.FlagSet
}

// addFlags prepares a command whose first argument is an ID. settings names its flags of settings, besides --provider.
func (o *sessionOptions) addFlags(p process, command *cobra.Command, settings ...string) {
	o.settings = command.Flags()
	addSettingFlags(command, append(settings, "provider")...)
	describeProviderAsCheck(command)
	o.output.addFlags(command)
	command.Flags().String(sessionIDFlag, "", "give the sandbox's `ID` as a flag instead of an argument")
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return sessionNames(p), cobra.ShellCompDirectiveNoFileComp
	}
}

// describeProviderAsCheck rewords --provider for a command that always uses the provider of an existing session.
func describeProviderAsCheck(command *cobra.Command) {
	flag := command.Flags().Lookup("provider")
	flag.Usage = "fail unless the sandbox was created by the provider with this `name`"
	flag.DefValue = ""
}

// sessionNames returns a name or a short id for each session. It ignores errors, which a completion cannot show.
func sessionNames(p process) []string {
	state, err := session.Locate(p.env)
	if err != nil {
		return nil
	}
	records, _ := state.Sessions().Records()
	var names []string
	for _, record := range records {
		names = append(names, displayName(record.ID, record.Name))
	}
	return names
}

// takeID sets the ID from --session-id or else from the first argument, and returns the remaining arguments.
func (o *sessionOptions) takeID(command *cobra.Command, args []string) ([]string, error) {
	if id := stringFlag(command.Flags(), sessionIDFlag); id != "" {
		o.id = id
		return args, nil
	}
	// For a command that runs a program, the argument after "--" is that program.
	startsWithProgram := command.Annotations[passesExitCode] != "" && command.ArgsLenAtDash() == 0
	if len(args) == 0 || startsWithProgram {
		return nil, hint.New("no sandbox ID was given", "`parallel-cc sandbox list` shows the IDs and names")
	}
	o.id = args[0]
	return args[1:], nil
}

// runWithID returns the RunE of a command whose only argument is an ID. It sets the ID, and then calls runF.
func (o *sessionOptions) runWithID(runF func(context.Context) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		rest, err := o.takeID(command, args)
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return usageError(command, fmt.Errorf("expected one sandbox ID, but got %d", 1+len(rest)))
		}
		return runF(command.Context())
	}
}

// lookUp finds the run or the batch that the ID refers to.
func (o sessionOptions) lookUp(p process, use session.Use) (loader, session.Match, error) {
	l, err := newLoader(p, o.output, scope{
		flags:           o.settings,
		ignoreUntrusted: true,
		prompt:          o.settings.Changed("prompt") || o.settings.Changed("prompt-file"),
	})
	if err != nil {
		return loader{}, session.Match{}, err
	}
	match, err := l.state.Sessions().Lookup(o.id, use)
	return l, match, err
}

// open calls work with the one session that the ID refers to. work must handle signals itself.
func (o sessionOptions) open(ctx context.Context, p process, use session.Use, work func(target) error) error {
	l, match, err := o.lookUp(p, use)
	if err != nil {
		return err
	}
	record, err := match.One()
	if err != nil {
		return err
	}
	return openRecord(ctx, l, record, work)
}

// openInterruptible is open for work that a signal cancels.
func (o sessionOptions) openInterruptible(
	ctx context.Context, p process, use session.Use, work func(context.Context, target) error,
) error {
	return o.open(ctx, p, use, func(t target) error {
		return p.signals.Interrupt(ctx, func(ctx context.Context) error { return work(ctx, t) })
	})
}

// openRecord calls work with a session. It uses the session's own provider and the settings of the session's own
// checkout, wherever the user runs the command.
func openRecord(ctx context.Context, l loader, record session.Record, work func(target) error) error {
	l.sources.Checkout = record.Checkout
	settings, err := l.loadSettings()
	if err != nil {
		return err
	}
	providerName := cmp.Or(record.Provider, settings.Provider)
	namesProvider := l.sources.Flags.Changed("provider") && settings.Provider != provider.Auto
	if namesProvider && settings.Provider != providerName {
		return hint.New(
			fmt.Sprintf("sandbox %s uses the %s provider, not %s", record.ID.Short(), providerName, settings.Provider),
			"remove --provider")
	}
	settings.Provider = providerName
	return l.openProviders(settings, func(manager sandbox.Manager) error {
		return work(target{Handle: manager.Open(ctx, record), settings: settings})
	})
}

// target is the session that a command works on, with the settings of that session's checkout.
type target struct {
	*sandbox.Handle
	settings *config.Loaded
}

// sessionHeader starts the JSON document of a command that works on one session.
type sessionHeader struct {
	outcome
	SessionID provider.ID `json:"sessionId"`
	SandboxID string      `json:"sandboxId"`
	Name      string      `json:"name,omitempty"`
}

func (t target) header() sessionHeader {
	return sessionHeader{outcome: outcomeOf(nil), SessionID: t.ID, SandboxID: t.Sandbox, Name: t.Name}
}

func (t target) displayName() string { return displayName(t.ID, t.Name) }

// fullName returns the session's name, id and checkout, so that the user notices if the ID matched the wrong session.
func (t target) fullName() string {
	text := t.ID.Short()
	if t.Name != "" {
		text = fmt.Sprintf("%s (%s)", t.Name, text)
	}
	if t.Checkout != "" {
		text += " in " + t.Checkout
	}
	return text
}
