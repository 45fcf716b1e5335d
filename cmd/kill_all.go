package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

type killAllDocument struct {
	outcome
	Sessions []killDocument `json:"sessions"`
}

// errOnlyPendingChanges is the reason that `kill --all` leaves a run alone.
var errOnlyPendingChanges = errors.New("the run has ended, and only its pending changes remain")

// addKillAll gives `sandbox kill` its flag --all. options are those of the command.
func addKillAll(p process, command *cobra.Command, options *sessionOptions) {
	var all bool
	var filter listFilter
	flags := command.Flags()
	flags.BoolVar(&all, "all", false, "kill all your sandboxes, in every checkout")
	addDetails(flags, "all", "This includes warm sandboxes, and runs in the foreground of other terminals. "+
		"Pending changes, and the logs of runs that have finished, are kept.")
	flags.StringVar(&filter.repo, "repo", "",
		"with --all, kill only those of the checkout that contains this `directory`")
	killNamed := command.RunE
	command.RunE = func(command *cobra.Command, ids []string) error {
		switch {
		case flags.Changed("repo") && (!all || filter.repo == ""):
			return hint.New("--repo needs a directory, and --all", "use `parallel-cc sandbox kill --all --repo .`")
		case !all:
			return killNamed(command, ids)
		case len(ids) > 0 || flags.Changed(sessionIDFlag):
			return hint.New("--all cannot be used with an ID", "remove one of the two")
		}
		resolved, err := filter.resolve(p.env)
		if err != nil {
			return err
		}
		return runKillAll(command.Context(), p, *options, resolved.repo)
	}
}

// runKillAll kills the sessions of one checkout, or of all if checkout is "". It goes on after a failure.
func runKillAll(ctx context.Context, p process, o sessionOptions, checkout string) error {
	l, err := newLoader(p, o.output, scope{flags: o.settings, ignoreUntrusted: true})
	if err != nil {
		return err
	}
	onlyProvider := strings.ToLower(stringFlag(o.settings, "provider"))
	document := killAllDocument{Sessions: []killDocument{}}
	var errs []error
	seen := map[provider.ID]bool{}
	// A pool adds warm sandboxes until one of them is killed, so the later passes look for those.
	const passes = 3
	for pass := range passes {
		records, err := l.state.Sessions().Records()
		if err != nil {
			return err
		}
		records = slices.DeleteFunc(records, func(r session.Record) bool {
			isElsewhere := checkout != "" && r.Checkout != checkout
			isOtherProvider := onlyProvider != provider.Auto && r.Provider != onlyProvider
			return isElsewhere || isOtherProvider || seen[r.ID] || (pass > 0 && !r.IsWarm())
		})
		for _, record := range batchesFirst(records) {
			seen[record.ID] = true
			if !fsutil.Exists(l.state.Session(record.ID).Path()) { // It has ended meanwhile, and its log is to stay.
				continue
			}
			killed, err := removal[killDocument]{remove: killUnlessEnded}.removeRun(ctx, l, record)
			switch {
			case signals.IsInterrupted(err):
				return err
			case errors.Is(err, errOnlyPendingChanges):
			case err != nil:
				errs = append(errs, fmt.Errorf("%s: %w", displayName(record.ID, record.Name), err))
			default:
				document.Sessions = append(document.Sessions, killed)
			}
		}
	}
	return reportKillAll(p.output(o.output), document, errors.Join(errs...))
}

// batchesFirst keeps a batch from starting further tasks while the running ones are killed.
func batchesFirst(records []session.Record) []session.Record {
	batches := slices.DeleteFunc(slices.Clone(records), func(r session.Record) bool { return !r.IsBatch() })
	return slices.Concat(batches, slices.DeleteFunc(records, session.Record.IsBatch))
}

// killUnlessEnded leaves pending changes for the user to review, since they did not name this run.
func killUnlessEnded(ctx context.Context, t target) (killDocument, string, error) {
	if status, err := t.Status(ctx); err == nil && status.HasOnlyPendingChanges() {
		return killDocument{}, "", errOnlyPendingChanges
	}
	return killRun(ctx, t)
}

func reportKillAll(out output, document killAllDocument, failure error) error {
	if !out.json {
		if failure == nil && len(document.Sessions) == 0 {
			out.log.Infof("no sandboxes to kill")
		}
		return failure
	}
	document.outcome = outcomeOf(failure)
	if err := printJSONResult(out.stdout, document, failure == nil); err != nil || failure == nil {
		return err
	}
	out.printError(failure)
	return failureExit()
}
