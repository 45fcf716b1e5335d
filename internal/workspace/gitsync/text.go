package gitsync

import (
	"slices"
	"strings"
)

// SplitNUL splits the output of a git command that was given -z.
func SplitNUL(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// JoinNUL returns the input for a git command that is given -z.
func JoinNUL(items []string) string { return joinTerminated(items, "\x00") }

func joinLines(items []string) string { return joinTerminated(items, "\n") }

func joinTerminated(items []string, terminator string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, terminator) + terminator
}

func singleQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
