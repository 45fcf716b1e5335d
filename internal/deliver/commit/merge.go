package commit

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// errOverlap means that two changes to a file cannot be separated.
var errOverlap = errors.New("the changes overlap")

// replay applies the change between the entries from and to onto a third entry, and returns the result.
func (g git) replay(ctx context.Context, from, to, onto entry) (entry, error) {
	switch {
	case to == from || to == onto:
		return onto, nil
	case onto == from:
		return to, nil
	case !from.isRegular() || !to.isRegular() || !onto.isRegular():
		return entry{}, errOverlap
	}
	mode := onto.mode
	if to.mode != from.mode {
		mode = to.mode
	}
	oid, err := g.mergeBlobs(ctx, from.oid, to.oid, onto.oid)
	return entry{mode: mode, oid: oid}, err
}

// mergeBlobs merges two descendants of a blob, and returns the id of the result. It does not use `git merge-file`,
// which refuses changes that are merely adjacent, such as two additions at the end of a file.
func (g git) mergeBlobs(ctx context.Context, ancestor, one, other string) (string, error) {
	if one == ancestor {
		return other, nil
	}
	if other == ancestor {
		return one, nil
	}
	lines, err := g.readLines(ctx, ancestor)
	if err != nil {
		return "", err
	}
	var bothSides []hunk
	for _, side := range []string{one, other} {
		hunks, err := g.hunksBetween(ctx, ancestor, side)
		if err != nil {
			return "", err
		}
		bothSides = append(bothSides, hunks...)
	}
	merged, err := applyHunks(lines, bothSides)
	if err != nil {
		return "", err
	}
	return g.runWithInput(ctx, merged, "hash-object", "-w", "--no-filters", "--stdin")
}

// readLines returns the lines of a blob, with their line endings. A blob that is binary or unreadable cannot be merged,
// and is reported as errOverlap.
func (g git) readLines(ctx context.Context, blob string) ([]string, error) {
	content, err := g.rawOutput(ctx, "", "cat-file", "blob", blob)
	if err != nil {
		// The command may have pruned the blob, or it may be too large.
		return nil, errors.Join(errOverlap, err)
	}
	if strings.Contains(content, "\x00") {
		return nil, errOverlap
	}
	return slices.Collect(strings.Lines(content)), nil
}

// hunksBetween returns the hunks that turn the blob from into the blob to.
func (g git) hunksBetween(ctx context.Context, from, to string) ([]hunk, error) {
	newLines, err := g.readLines(ctx, to)
	if err != nil {
		return nil, err
	}
	patch, err := g.rawOutput(ctx, "", "diff", "--unified=0", "--inter-hunk-context=0", "--text", "--no-color",
		"--no-ext-diff", "--no-textconv", from, to)
	if err != nil {
		return nil, err
	}
	return parseHunks(patch, newLines)
}
