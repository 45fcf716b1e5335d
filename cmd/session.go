package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

// sessionCommands returns those below `sandbox`, with a prefix to each name.
func sessionCommands(a *app, prefix string) []*cobra.Command {
	commands := []*cobra.Command{
		newList(a), newStatus(a), newLogs(a), newExec(a), newCopy(a), newDownload(a), newPort(a), newUpdate(a),
		newHibernate(a), newResume(a), newKill(a), newDiff(a), newApply(a), newMerge(a), newDiscard(a), newPrune(a),
	}
	for _, command := range commands {
		command.Use, command.Hidden = prefix+command.Use, prefix != ""
	}
	return commands
}

// target is the session that a command is for.
type target struct {
	*sandbox.Handle
	config *config.Loaded
	place  place
}

// sessionHead starts the JSON document of a command on one session.
type sessionHead struct {
	failure
	SessionID provider.ID `json:"sessionId"`
	SandboxID string      `json:"sandboxId"`
	Name      string      `json:"name,omitempty"`
}

func (t target) head() sessionHead { return sessionHead{failureOf(nil), t.ID, t.Sandbox, t.Name} }

const sessionIDFlag = "session-id"

// addSessionFlags are for a command whose first argument is an ID.
func (a *app) addSessionFlags(command *cobra.Command, settings ...string) {
	a.addSettingFlags(command, append(settings, "provider")...)
	a.addOutputFlags(command)
	command.Flags().String(sessionIDFlag, "", "the session's `ID`, in place of the argument")
	command.ValidArgsFunction = func(command *cobra.Command, args []string, _ string) (words []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		s, _ := a.locate(command, "")
		records, _ := s.store.Sessions().Records()
		for _, record := range records {
			words = append(words, cmp.Or(record.Name, record.ID.Short()))
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// takeID returns the session's ID, and the arguments that follow it.
func takeID(command *cobra.Command, args []string) (id string, rest []string, err error) {
	if id, _ = command.Flags().GetString(sessionIDFlag); id != "" {
		return id, args, nil
	}
	if len(args) == 0 || command.ArgsLenAtDash() == 0 {
		return "", nil, errOneID()
	}
	return args[0], args[1:], nil
}

func errOneID() error { return hint.New("one ID is needed", "see `parallel-cc sandbox list`") }

// sessionCommand makes a command that takes an ID alone, and that a signal cancels.
func (a *app) sessionCommand(command *cobra.Command, use func(context.Context, target) error, settings ...string) *cobra.Command {
	a.addSessionFlags(command, settings...)
	command.RunE = func(command *cobra.Command, args []string) error {
		id, rest, err := takeID(command, args)
		if err != nil || len(rest) > 0 {
			return errOneID()
		}
		return a.withSession(command, id, func(t target) error {
			return a.signals.Interrupt(command.Context(), func(ctx context.Context) error { return use(ctx, t) })
		})
	}
	return command
}

// useOf says what a command does to the session that it is given.
func useOf(command *cobra.Command) session.Use {
	switch strings.TrimPrefix(command.Name(), "sandbox-") {
	case "kill", "discard", "apply", "hibernate":
		return session.Destroying
	case "exec", "cp", "update", "resume":
		return session.Changing
	}
	return session.Reading
}

// resolve finds what an ID on the command line stands for.
func (a *app) resolve(command *cobra.Command, id string) (place, session.Match, error) {
	s, err := a.locate(command, "")
	if err != nil {
		return s, session.Match{}, err
	}
	match, err := s.store.Sessions().Lookup(id, useOf(command))
	return s, match, err
}

// withSession is withRecord for the one session that id stands for.
func (a *app) withSession(command *cobra.Command, id string, use func(target) error) error {
	s, match, err := a.resolve(command, id)
	if err != nil {
		return err
	}
	record, err := match.One()
	if err != nil {
		return err
	}
	return a.withRecord(command, s, record, use)
}

// withRecord uses the session's own back end, and the settings of its own checkout.
func (a *app) withRecord(command *cobra.Command, s place, record session.Record, use func(target) error) error {
	s.sources.Checkout, s.sources.IgnoreUntrusted = record.Checkout, true
	loaded, err := a.load(s)
	if err != nil {
		return err
	}
	name := cmp.Or(record.Provider, loaded.Provider)
	if command.Flags().Changed("provider") && loaded.Provider != provider.Auto && loaded.Provider != name {
		return hint.New(fmt.Sprintf("the session %s is one of the provider %s", record.ID.Short(), name), "leave out --provider")
	}
	loaded.Provider = name
	registry := a.registry(loaded, s.store, s.store, a.log)
	defer registry.Close()
	chosen, err := registry.Choose(name)
	if err != nil {
		return err
	}
	a.providers = registry
	return loaded.Blame(use(target{a.manager(s, chosen).Open(command.Context(), record), loaded, s}))
}

// conclude prints a command's document, or else says a line about it on stderr.
func conclude[T any](a *app, document T, format string, args ...any) error {
	if a.json {
		return printJSON(a.streams.Out, document, true)
	}
	a.log.Infof(format, args...)
	return nil
}

// called is what the user calls a session.
func called(id provider.ID, name string) string { return cmp.Or(name, id.Short()) }

func joinNames[T ~string](names []T) string {
	var words []string
	for _, name := range names {
		words = append(words, strings.ToLower(string(name)))
	}
	return strings.Join(words, ", ")
}

// forEachID lets a sessionCommand take several, and go on after one that fails.
func (a *app) forEachID(command *cobra.Command) *cobra.Command {
	one := command.RunE
	command.RunE = func(command *cobra.Command, ids []string) (err error) {
		if len(ids) < 2 || a.json || command.Flags().Changed(sessionIDFlag) {
			return one(command, ids)
		}
		for _, id := range ids {
			if failure := one(command, []string{id}); errors.As(failure, new(signals.InterruptedError)) {
				return failure
			} else if failure != nil {
				err = a.report(fmt.Errorf("%s: %w", id, failure), false)
			}
		}
		return err
	}
	return command
}
