package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
)

// Diff writes a patch from the checkout's current state to the collected changes. The args are further options of
// `git diff`. A bind-mounted workspace has an empty patch, because its files are already in the checkout.
func (p Pending) Diff(ctx context.Context, out io.Writer, args ...string) error {
	r := p.record
	if !r.Copy {
		return nil
	}
	changes, err := r.collectedChanges()
	if err != nil {
		return err
	}
	before := r.Checkout
	if !fsutil.IsDir(before) {
		before = r.storage.path("empty") // Without the checkout, every file shows as new.
		if err := os.MkdirAll(before, 0o700); err != nil {
			return err
		}
	}
	export := func(stream io.Writer) error { return changes.Export(stream, before, r.storage.changesDataFile()) }
	return writePatch(ctx, r, out, export, args...)
}

// writePatch compares the branches "before" and "after" in a scratch repository. The export function writes those
// branches as a stream for `git fast-import`.
func writePatch(ctx context.Context, r *Record, out io.Writer, export func(io.Writer) error, args ...string) error {
	scratch := r.storage.path("diff")
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	git, err := gitsync.NewNeutral(r.Checkout, scratch)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	// Closing the reader ends this goroutine.
	go func() { _ = writer.CloseWithError(export(writer)) }()
	if err := git.Stream(ctx, reader, nil, "fast-import", "--quiet", "--force"); err != nil {
		return fmt.Errorf("compare the changes: %w", err)
	}
	diff := slices.Concat([]string{"diff", "--find-renames"}, args, []string{"before", "after", "--"})
	return git.Stream(ctx, nil, out, diff...)
}
