package main

import (
	"fmt"
	"strings"

	"parallel-cc/cmd"
)

// roffWriter builds a document in roff, the markup of man pages.
type roffWriter struct {
	strings.Builder
}

// linef appends a line. The format is roff markup. The texts are plain, and are escaped.
func (w *roffWriter) linef(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = escape(text)
	}
	fmt.Fprintf(w, format+"\n", escaped...)
}

// paragraphs appends plain text whose paragraphs are separated by blank lines. A paragraph with an indented line, such
// as a list or an example, keeps its line breaks. Any other paragraph is wrapped to the reader's terminal.
func (w *roffWriter) paragraphs(text string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		if cmd.IsPreformatted(paragraph) {
			w.linef(".PP\n.nf\n%s\n.fi", paragraph)
		} else {
			w.linef(".PP\n%s", paragraph)
		}
	}
}

// escape stops roff from reading text as markup. It also stops roff from printing typographic dashes and quotes,
// which would break a command that is copied from the page.
func escape(text string) string {
	text = strings.NewReplacer(
		`\`, `\e`,
		"-", `\-`,
		"'", `\(aq`,
		"`", `\(ga`,
		`"`, `\(dq`,
		"~", `\(ti`,
		"^", `\(ha`,
	).Replace(text)
	// A dot at the start of a line would begin a roff request, so it gets the zero-width character \& in front.
	text = strings.ReplaceAll(text, "\n.", "\n\\&.")
	if strings.HasPrefix(text, ".") {
		return `\&` + text
	}
	return text
}
