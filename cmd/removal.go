package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
)

// removal is the part that kill and discard have in common. Both take several IDs, and take the ID of a batch to mean
// all its tasks. Document is the type of the JSON document for one run.
type removal[Document any] struct {
	// applies reports whether a run of a batch has anything for the command to remove.
	applies func(session.StateDir, session.Record) bool
	// remove removes one run, and returns its document and a message that says what was removed.
	remove func(context.Context, target) (document Document, message string, err error)
	// nothingToRemove returns the error for a batch that has no run for which applies is true.
	nothingToRemove func(batch provider.ID) error
}

// batchRemovalDocument holds the document of each run of a batch that was removed.
type batchRemovalDocument[Document any] struct {
	outcome
	SessionID provider.ID `json:"sessionId"`
	Sessions  []Document  `json:"sessions"`
}

// bind gives command its flags and its run function, and returns the options that the flags set.
func (r removal[Document]) bind(p process, command *cobra.Command) *sessionOptions {
	options := &sessionOptions{}
	options.addFlags(p, command)
	command.RunE = options.runWithEachID(p, func(ctx context.Context) error { return r.run(ctx, p, *options) })
	return options
}

// runWithEachID is runWithID for a command that takes several IDs.
func (o *sessionOptions) runWithEachID(
	p process, runF func(context.Context) error,
) func(*cobra.Command, []string) error {
	runOne := o.runWithID(runF)
	return func(command *cobra.Command, ids []string) error {
		// With --session-id, runOne refuses any further ID.
		if len(ids) < 2 || command.Flags().Changed(sessionIDFlag) {
			return runOne(command, ids)
		}
		if o.output.json {
			return hint.New("--json cannot be used with more than one ID", "run the command once for each ID")
		}
		return forEachID(p.output(o.output), ids, func(id string) error { return runOne(command, []string{id}) })
	}
}

// forEachID calls work for each ID. It prints each failure and goes on, unless a signal was the cause.
func forEachID(out output, ids []string, work func(id string) error) error {
	failed := false
	for _, id := range ids {
		err := work(id)
		if signals.IsInterrupted(err) {
			return err
		}
		if err != nil {
			out.printError(fmt.Errorf("%s: %w", id, err))
			failed = true
		}
	}
	if failed {
		return failureExit()
	}
	return nil
}

// run removes the run or the batch that one ID refers to.
func (r removal[Document]) run(ctx context.Context, p process, o sessionOptions) error {
	l, match, err := o.lookUp(p, session.Destroying)
	if err != nil {
		return err
	}
	if members, isEndedBatch := l.state.Sessions().EndedBatch(match); isEndedBatch {
		return r.removeBatch(ctx, l, match.Batch, members)
	}
	document, err := r.removeRun(ctx, l, *match.Run)
	if err != nil || !o.output.json {
		return err
	}
	return printJSON(p.streams.Out, document)
}

// removeRun removes one run, and says so unless the output is JSON.
func (r removal[Document]) removeRun(ctx context.Context, l loader, record session.Record) (Document, error) {
	var document Document
	err := openRecord(ctx, l, record, func(t target) error {
		return l.process.signals.Interrupt(ctx, func(ctx context.Context) error {
			removed, message, err := r.remove(ctx, t)
			if err != nil {
				return err
			}
			document = removed
			if !l.output.json {
				l.process.log.Infof("%s", message)
			}
			return nil
		})
	})
	return document, err
}

// removeBatch removes each of a batch's sessions. It goes on after a failure.
func (r removal[Document]) removeBatch(ctx context.Context, l loader, id provider.ID, records []session.Record) error {
	document := batchRemovalDocument[Document]{outcome: outcomeOf(nil), SessionID: id}
	var errs []error
	for _, record := range records {
		if !r.applies(l.state, record) {
			continue
		}
		removed, err := r.removeRun(ctx, l, record)
		switch {
		case signals.IsInterrupted(err):
			return err
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", displayName(record.ID, record.Name), err))
		default:
			document.Sessions = append(document.Sessions, removed)
		}
	}
	switch {
	case len(errs) > 0:
		return errors.Join(errs...)
	case len(document.Sessions) == 0:
		return r.nothingToRemove(id)
	case l.output.json:
		return printJSON(l.process.streams.Out, document)
	}
	return nil
}
