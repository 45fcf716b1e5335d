package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

func (w *Workspace) applyFiles(how Landing, result *Result) (blocked bool, err error) {
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil || len(changes) == 0 {
		return false, err
	}
	delivered, _ := transfer.LoadManifest(how.Ledger) // without it, more is held back
	target := transfer.Target{Dir: w.Checkout, Since: w.Started, Guarded: w.guardedReason, Delivered: delivered}
	if how.Force {
		target.Force = ".host-" + how.Label[:8]
	}
	plan, err := changes.Plan(target)
	if err != nil {
		return false, err
	}
	result.Conflicts, result.Pending = plan.Conflicts, len(plan.Held) > 0
	if plan.Blocked() {
		return true, nil
	}
	if err := plan.Apply(w.dataFile()); err != nil {
		return false, err
	}
	if result.Files = plan.Count(); plan.Deliver(delivered) {
		maps.DeleteFunc(delivered, func(name string, _ *transfer.Sent) bool { return !fsutil.Exists(w.hostPath(name)) })
		err = delivered.Save(how.Ledger)
	}
	return false, errors.Join(err, plan.Held.Save(w.changesFile()))
}

// Diff writes a patch from the checkout as it is now to the waiting changes.
// args are further options of git diff.
func (w *Workspace) Diff(ctx context.Context, out io.Writer, args ...string) error {
	if !w.Copy {
		return nil // its files are home already
	}
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil {
		return err
	}
	return w.diff(ctx, out, func(stream io.Writer) error { return changes.Export(stream, w.Checkout, w.dataFile()) }, args...)
}

// diff compares the two branches that export writes for git fast-import.
func (w *Workspace) diff(ctx context.Context, out io.Writer, export func(io.Writer) error, args ...string) error {
	scratch := filepath.Join(w.dir, "diff")
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	git, err := gitsync.NewNeutral(w.Checkout, scratch)
	if err != nil {
		return err
	}
	r, stream := io.Pipe()
	defer r.Close()
	go func() { _ = stream.CloseWithError(export(stream)) }() // ends when r closes
	if err := git.Stream(ctx, r, nil, "fast-import", "--quiet", "--force"); err != nil {
		return fmt.Errorf("compare the changes: %w", err)
	}
	return git.Stream(ctx, nil, out, slices.Concat([]string{"diff", "--find-renames"}, args, []string{"before", "after", "--"})...)
}
