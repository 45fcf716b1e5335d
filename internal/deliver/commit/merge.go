package commit

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// errOverlap means that two changes to a file cannot be told apart.
var errOverlap = errors.New("the changes overlap")

// transplant returns onto with the change that turned from into to.
func (g git) transplant(ctx context.Context, from, to, onto entry) (entry, error) {
	switch {
	case to == from || to == onto:
		return onto, nil
	case onto == from:
		return to, nil
	case !from.isRegular() || !to.isRegular() || !onto.isRegular():
		return entry{}, errOverlap
	}
	result := onto
	if to.mode != from.mode {
		result.mode = to.mode
	}
	var err error
	switch {
	case to.oid == from.oid:
	case onto.oid == from.oid:
		result.oid = to.oid
	default:
		result.oid, err = g.mergeBlobs(ctx, from.oid, to.oid, onto.oid)
	}
	return result, err
}

// mergeBlobs is not `git merge-file`, which refuses changes that merely adjoin,
// as two additions to the end of a file do.
func (g git) mergeBlobs(ctx context.Context, ancestor, one, other string) (string, error) {
	lines, err := g.readLines(ctx, ancestor)
	if err != nil {
		return "", err
	}
	var all []hunk
	for _, side := range []string{one, other} {
		hunks, err := g.hunksBetween(ctx, ancestor, side)
		if err != nil {
			return "", err
		}
		all = append(all, hunks...)
	}
	merged, err := applyHunks(lines, all)
	if err != nil {
		return "", err
	}
	return g.feed(ctx, merged, "hash-object", "-w", "--no-filters", "--stdin")
}

func (g git) readLines(ctx context.Context, blob string) ([]string, error) {
	content, err := g.output(ctx, "", "cat-file", "blob", blob)
	if err != nil {
		// The command may have pruned it, or it may be too large.
		return nil, errors.Join(errOverlap, err)
	}
	if strings.Contains(content, "\x00") {
		return nil, errOverlap
	}
	return slices.Collect(strings.Lines(content)), nil
}

// hunk replaces the lines from start up to end, which count from 0.
type hunk struct {
	start, end int
	text       string
}

func (g git) hunksBetween(ctx context.Context, from, to string) ([]hunk, error) {
	lines, err := g.readLines(ctx, to)
	if err != nil {
		return nil, err
	}
	patch, err := g.output(ctx, "", "diff", "--unified=0", "--inter-hunk-context=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", from, to)
	if err != nil {
		return nil, err
	}
	var hunks []hunk
	for _, header := range regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`).FindAllStringSubmatch(patch, -1) {
		start, end := lineRange(header[1], header[2])
		first, last := lineRange(header[3], header[4])
		if first < 0 || last < first || last > len(lines) {
			return nil, errOverlap
		}
		hunks = append(hunks, hunk{start: start, end: end, text: strings.Join(lines[first:last], "")})
	}
	return hunks, nil
}

// lineRange reads one side of a hunk's header. An empty range names the line before it.
func lineRange(first, count string) (start, end int) {
	start, _ = strconv.Atoi(first)
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	if length > 0 {
		start--
	}
	return start, start + length
}

// applyHunks takes the hunks of both sides. One that both have is applied once.
func applyHunks(lines []string, hunks []hunk) (string, error) {
	slices.SortFunc(hunks, func(a, b hunk) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	var pieces []string
	previous := hunk{start: -1}
	for _, h := range slices.Compact(hunks) {
		samePlace := h.start == previous.start && h.end == previous.end
		if samePlace || h.start < previous.end || h.end < h.start || h.end > len(lines) {
			return "", errOverlap
		}
		pieces = append(pieces, lines[previous.end:h.start]...)
		if h.text != "" {
			pieces = append(pieces, h.text)
		}
		previous = h
	}
	pieces = append(pieces, lines[previous.end:]...)
	for _, piece := range pieces[:max(0, len(pieces)-1)] {
		if !strings.HasSuffix(piece, "\n") { // a last line would run into the next
			return "", errOverlap
		}
	}
	return strings.Join(pieces, ""), nil
}
