package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

func (w *Workspace) applyFiles(how Landing, result *Result) (blocked bool, err error) {
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil || len(changes) == 0 {
		return false, err
	}
	delivered, _ := transfer.LoadManifest(how.Ledger) // without it, more is held back
	target := transfer.Target{Dir: w.Checkout, Since: w.Started, Guarded: w.guardedReason, Obeyed: w.obeyedFileTest(), Delivered: delivered}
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
	applyErr := plan.Apply(w.dataFile())
	remaining := plan.Held
	if applyErr != nil {
		remaining = plan.Remaining()
	} else {
		result.Files = plan.Count()
	}
	if fsutil.IsDiskFull(applyErr) {
		applyErr = hint.With(fmt.Errorf("the checkout's disk is full: %w", applyErr), "free some space in "+w.Checkout)
	}
	if how.Force {
		result.Warnings = append(result.Warnings, forcedWarnings(plan)...)
	}
	return false, errors.Join(applyErr, w.noteDelivered(plan, delivered, how.Ledger), remaining.Save(w.changesFile()))
}

func (w *Workspace) noteDelivered(plan *transfer.Plan, delivered transfer.Manifest, ledger string) error {
	if !plan.Deliver(delivered) {
		return nil
	}
	maps.DeleteFunc(delivered, func(name string, _ *transfer.Sent) bool { return !fsutil.Exists(w.hostPath(name)) })
	return delivered.Save(ledger)
}

// forcedWarnings tells of the git directories that --force has let through, perhaps for the sake of another file.
func forcedWarnings(plan *transfer.Plan) []string {
	if len(plan.GitDirPaths) == 0 {
		return nil
	}
	return []string{"git would take these for a repository, or obey them in one; look at them before you use git there: " + Summarize(plan.GitDirPaths)}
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
	before := w.Checkout
	if !fsutil.IsDir(before) { // then every file shows as new
		before = filepath.Join(w.dir, "empty")
		if err := os.MkdirAll(before, 0o700); err != nil {
			return err
		}
	}
	return w.diff(ctx, out, func(stream io.Writer) error { return changes.Export(stream, before, w.dataFile()) }, args...)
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
