package terminal

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"parallel-cc/internal/test/testrig"
)

func FuzzEscape(f *testing.F) {
	f.Add("\x1b[31mé\x1b[0m\r\n\x1b]0;title\a\x1b[", uint(6))
	f.Add("\u009b2J\x9b\u202e\x7f\tend", uint(1))
	f.Fuzz(func(t *testing.T, text string, cut uint) {
		escaped := Escape(text)
		hasControl := strings.ContainsFunc(escaped, func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
		})
		if hasControl || !utf8.ValidString(escaped) {
			t.Errorf("%q could send commands to a terminal", escaped)
		}
		testrig.Equal(t, "escaped twice", Escape(escaped), escaped)
		testrig.Equal(t, "lines", strings.Count(escaped, "\n"), strings.Count(text, "\n"))
		testrig.Equal(t, "without its colour", WithoutColour("\x1b[1;31m"+escaped+"\x1b[m"), escaped)

		var streamed strings.Builder
		escaper := NewEscaper(&streamed)
		cut %= uint(len(text) + 1)
		_, _ = escaper.Write([]byte(text[:cut]))
		_, _ = escaper.Write([]byte(text[cut:]))
		escaper.Flush()
		testrig.Equal(t, "in two pieces", streamed.String(), escaped)
	})
}
