package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// oneLine escapes every control character of untrusted text, including newlines and tabs.
func oneLine(text string) string {
	escaped := terminal.Escape(text)
	escaped = strings.ReplaceAll(escaped, "\n", `\n`)
	return strings.ReplaceAll(escaped, "\t", `\t`)
}

func yesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}

// countOf returns a number with its noun, as in "1 file" or "2 files".
func countOf(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// limitText returns text, which describes limit, or "unlimited" if limit is zero.
func limitText[T int64 | float64](limit T, text string) string {
	if limit == 0 {
		return "unlimited"
	}
	return text
}

func byteSize(count int64) string { return units.BytesSize(float64(count)) }

// timestamp formats a time in UTC, as the TypeScript parallel-cc does.
func timestamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

// displayName returns a session's name, or its short id if it has no name.
func displayName(id provider.ID, name string) string { return cmp.Or(name, id.Short()) }

// describePort says where a forwarded port can be reached.
func describePort(port forward.Port) string { return fmt.Sprintf("%d at %s", port.Port, port.URL) }

// quoteWords joins the words of a command, and quotes those that would otherwise be ambiguous.
func quoteWords(command []string) string {
	quoted := slices.Clone(command)
	for i, word := range command {
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
