package batch

import (
	"strings"

	"parallel-cc/internal/terminal"
)

func markdownHeader(columns ...string) string {
	return markdownRow(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
}

func markdownRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// escapeMarkdown keeps a text from being read as Markdown or HTML, ending its table cell, or becoming a link.
func escapeMarkdown(text string) string {
	text = terminal.Escape(strings.Join(strings.Fields(text), " "))
	var escaped strings.Builder
	for i, r := range text {
		switch {
		case r == '<':
			escaped.WriteString("&lt;") // Some renderers ignore a backslash before HTML.
		case r == '>':
			escaped.WriteString("&gt;")
		case r == '&':
			escaped.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]|~$@", r) || marksAutolink(text, i):
			escaped.WriteString(`\` + string(r))
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// marksAutolink reports whether text[i] is the colon of "://" or the dot of "www.", by which renderers find addresses.
func marksAutolink(text string, i int) bool {
	return strings.HasPrefix(text[i:], "://") || (text[i] == '.' && strings.HasSuffix(strings.ToLower(text[:i]), "www"))
}
