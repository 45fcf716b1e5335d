package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/config"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

type listOptions struct {
	output   outputFlags
	settings *pflag.FlagSet
	filter   listFilter
	onlyIDs  bool
	// all shows every finished run on a terminal too.
	all bool
	// onlyLive leaves out the runs whose sandbox is not running.
	onlyLive bool
}

func newListCommand(p process) *cobra.Command {
	var options listOptions
	command := &cobra.Command{
		Use:   "list",
		Short: "List sandboxes and finished runs",
		Long: `List sandboxes, and finished runs that have a log or pending changes, newest
first. On a terminal, sandboxes and pending changes come first, with their ports,
and only the latest finished runs follow.

STATE is the current state of the sandbox. RESULT says how its first command
ended, and whether it has pending changes.`,
		Example: `  parallel-cc sandbox list
  parallel-cc sandbox list --status pending
  parallel-cc sandbox list --repo . --status running --label team=web`,
		Args: checkArgs(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error { return runList(command.Context(), p, options) },
	}
	options.addFlags(command)
	return command
}

func (o *listOptions) addFlags(command *cobra.Command) {
	addSettingFlags(command, "provider")
	o.settings = config.Only(command.Flags(), "provider") // Here --label is a filter, and not the setting.
	o.output.addFlags(command)
	o.filter.addFlags(command)
	command.Flags().BoolVar(&o.onlyIDs, "ids", false, "print only the IDs")
	command.Flags().BoolVarP(&o.all, "all", "a", false, "show every finished run, also on a terminal")
}

func runList(ctx context.Context, p process, o listOptions) error {
	filter, err := o.filter.resolve(p.env)
	if err != nil {
		return err
	}
	l, err := newLoader(p, o.output, scope{flags: o.settings, ignoreUntrusted: true})
	if err != nil {
		return err
	}
	return l.withProviders(func(_ *config.Loaded, manager sandbox.Manager) error {
		return p.signals.Interrupt(ctx, func(ctx context.Context) error {
			listing, err := manager.List(ctx)
			if err != nil {
				return err
			}
			if listing.Unreachable != nil {
				p.log.Warnf("cannot get the current state of some sandboxes: %v", listing.Unreachable)
			}
			warnAboutKilledRuns(p.log, listing.Sessions)
			matching := slices.DeleteFunc(listing.Sessions, func(s sandbox.Status) bool {
				return !filter.matches(s) || (o.onlyLive && !s.IsActive())
			})
			out := p.output(o.output).cancellable(ctx)
			warnAboutDamagedSessions(p.log, matching)
			if terminal.IsTerminal(p.streams.Out) && !out.json && !o.onlyIDs && len(matching) > 0 {
				return printListForTerminal(out, matching, o.all || len(filter.statuses)+len(filter.labels) > 0)
			}
			return printList(out, matching, o.onlyIDs)
		})
	})
}

// warnAboutKilledRuns is for all sessions, and not only those that the filter selects. A killed run does not count as
// pending until it is recovered, so a user who lists only pending runs would think that its work is lost.
func warnAboutKilledRuns(log *terminal.Printer, sessions []sandbox.Status) {
	var ids []string
	for _, s := range sessions {
		if s.NeedsRecovery() {
			ids = append(ids, s.ID.Short())
		}
	}
	if len(ids) == 0 {
		return
	}
	log.Warnf("the parallel-cc process of %s was killed; to recover any changes, run `parallel-cc sandbox prune`",
		workspace.Summarize(ids))
}

func warnAboutDamagedSessions(log *terminal.Printer, sessions []sandbox.Status) {
	for _, s := range sessions {
		if s.LoadErr != nil {
			log.Warnf("%v; to remove that session, run `parallel-cc sandbox kill %s`", s.LoadErr, s.ID.Short())
		}
	}
}
