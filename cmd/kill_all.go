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
	k := &massKill{loader: l, checkout: checkout, provider: strings.ToLower(stringFlag(o.settings, "provider"))}
	// A pool adds warm sandboxes until one of them is killed, so the later passes look for those.
	const passes = 3
	for pass := range passes {
		if err := k.killRemaining(ctx, pass > 0); err != nil {
			return err
		}
	}
	document := killAllDocument{Sessions: append([]killDocument{}, k.killed...)}
	return reportKillAll(p.output(o.output), document, errors.Join(k.errs...))
}

// massKill is one `sandbox kill --all`.
type massKill struct {
	loader loader
	// checkout, unless it is empty, and provider, unless it is auto, select the sessions.
	checkout, provider string

	seen   []provider.ID
	killed []killDocument
	errs   []error
}

// killRemaining kills the selected sessions that it has not seen before. It records a failure, and goes on.
func (k *massKill) killRemaining(ctx context.Context, onlyWarm bool) error {
	records, err := k.loader.state.Sessions().Records()
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r session.Record) bool {
		isElsewhere := k.checkout != "" && r.Checkout != k.checkout
		isOtherProvider := k.provider != provider.Auto && r.Provider != k.provider
		return isElsewhere || isOtherProvider || slices.Contains(k.seen, r.ID) || (onlyWarm && !r.IsWarm())
	})
	for _, record := range batchesFirst(records) {
		k.seen = append(k.seen, record.ID)
		if !fsutil.Exists(k.loader.state.Session(record.ID).Path()) { // It has ended meanwhile, and its log is to stay.
			continue
		}
		killed, err := removal[killDocument]{remove: killUnlessEnded}.removeRun(ctx, k.loader, record)
		switch {
		case signals.IsInterrupted(err):
			return err
		case errors.Is(err, errOnlyPendingChanges):
		case err != nil:
			k.errs = append(k.errs, fmt.Errorf("%s: %w", displayName(record.ID, record.Name), err))
		default:
			k.killed = append(k.killed, killed)
		}
	}
	return nil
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
