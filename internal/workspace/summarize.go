package workspace

import (
	"fmt"
	"strings"
)

// Summarize lists the first five names for a message, and counts the rest.
func Summarize(names []string) string { return SummarizeUpTo(5, names) }

// SummarizeUpTo lists at most limit names for a message, and counts the rest.
func SummarizeUpTo(limit int, names []string) string {
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}
