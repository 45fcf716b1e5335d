package commit

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hunk replaces a range of lines with new text. Lines count from 0, and the range excludes end.
type hunk struct {
	start, end int
	text       string
}

// parseHunks reads the hunk headers of a patch without context. The text of each hunk is taken from newLines, which are
// the lines of the patched file.
func parseHunks(patch string, newLines []string) ([]hunk, error) {
	headers := regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)
	var hunks []hunk
	for _, header := range headers.FindAllStringSubmatch(patch, -1) {
		oldStart, oldEnd := parseLineRange(header[1], header[2])
		newStart, newEnd := parseLineRange(header[3], header[4])
		if newStart < 0 || newEnd < newStart || newEnd > len(newLines) {
			return nil, errOverlap
		}
		hunks = append(hunks, hunk{start: oldStart, end: oldEnd, text: strings.Join(newLines[newStart:newEnd], "")})
	}
	return hunks, nil
}

// parseLineRange converts one side of a hunk header into a range that counts from 0. Git counts from 1, and gives an
// empty range the number of the line before it.
func parseLineRange(first, count string) (start, end int) {
	start, _ = strconv.Atoi(first)
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	if length > 0 {
		start--
	}
	return start, start + length
}

// applyHunks applies the hunks of both sides of a merge to lines. A hunk that both sides have is applied once. It
// returns errOverlap if two hunks change the same lines, or insert different text at the same place.
func applyHunks(lines []string, hunks []hunk) (string, error) {
	slices.SortFunc(hunks, func(a, b hunk) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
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
	// Only the last piece may lack a newline. Any other would be joined to the line after it.
	for _, piece := range pieces[:max(0, len(pieces)-1)] {
		if !strings.HasSuffix(piece, "\n") {
			return "", errOverlap
		}
	}
	return strings.Join(pieces, ""), nil
}
