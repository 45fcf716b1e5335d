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

// removal is a command that removes runs. Given a batch, it takes its tasks too.
type removal[Document any] struct {
	// applies reports whether a run of a batch has anything for the command to remove.
	applies func(session.StateDir, session.Record) bool
	// remove says what it removed, unless the output is JSON.
	remove func(context.Context, target) (Document, error)
}

// batchRemovalDocument holds the document of each run that was removed.
type batchRemovalDocument[Document any] struct {
	failure
	SessionID provider.ID `json:"sessionId"`
	Sessions  []Document  `json:"sessions"`
}

// attach makes command carry the removal out.
func (r removal[Document]) attach(a *app, command *cobra.Command) *cobra.Command {
	a.addSessionFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		id, rest, err := takeID(command, args)
		if err != nil || len(rest) > 0 {
			return errOneID()
		}
		s, match, err := a.resolve(command, id)
		if err != nil {
			return err
		}
		// A batch that is running looks after its own tasks.
		if match.Run == nil || (len(match.Tasks) > 0 && !s.store.Session(match.Run.ID).Alive()) {
			return r.removeBatch(a, command, s, match)
		}
		document, err := r.removeOne(a, command, s, *match.Run)
		if err != nil || !a.json {
			return err
		}
		return printJSON(a.streams.Out, document, true)
	}
	return a.forEachID(command)
}

func (r removal[Document]) removeOne(a *app, command *cobra.Command, s place, record session.Record) (document Document, err error) {
	err = a.withRecord(command, s, record, func(t target) error {
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) (err error) {
			document, err = r.remove(ctx, t)
			return err
		})
	})
	return document, err
}

// removeBatch goes on after a task that cannot be removed.
func (r removal[Document]) removeBatch(a *app, command *cobra.Command, s place, match session.Match) error {
	records := match.Tasks
	if match.Run != nil {
		records = append(records, *match.Run)
	}
	var documents []Document
	var errs []error
	for _, record := range records {
		if !r.applies(s.store, record) {
			continue
		}
		document, err := r.removeOne(a, command, s, record)
		switch {
		case errors.As(err, new(signals.InterruptedError)):
			return err
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %w", called(record.ID, record.Name), err))
		default:
			documents = append(documents, document)
		}
	}
	switch {
	case len(errs) > 0:
		return errors.Join(errs...)
	case len(documents) == 0:
		return hint.New("no task of the batch "+match.Batch.Short()+" has pending work", "`parallel-cc sandbox kill "+match.Batch.Short()+"` removes their logs")
	case a.json:
		return printJSON(a.streams.Out, batchRemovalDocument[Document]{failureOf(nil), match.Batch, documents}, true)
	}
	return nil
}

// describe names a run fully, so that the user sees it if the wrong one was meant.
func (t target) describe() string {
	text := t.ID.Short()
	if t.Name != "" {
		text = fmt.Sprintf("%s (%s)", t.Name, text)
	}
	if t.Checkout != "" {
		text += " of " + t.Checkout
	}
	return text
}
