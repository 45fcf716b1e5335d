package github

import "strings"

// Verbatim returns a Markdown code block that shows text unchanged. Text in a code block cannot mention a user or close
// an issue.
func Verbatim(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "```"
	}
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}
