package terminal

import (
	"bytes"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Escape spells out control characters, but for newline and tab, so that text
// from a sandbox, an engine or a file name cannot drive the terminal.
func Escape(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// Escaper applies Escape to a stream, a line at a time.
type Escaper struct {
	out     io.Writer
	partial []byte
}

// NewEscaper returns an Escaper, which must be flushed at the end.
func NewEscaper(out io.Writer) *Escaper { return &Escaper{out: out} }

func (e *Escaper) Write(p []byte) (int, error) {
	e.partial = append(e.partial, p...)
	const maxLine = 1 << 20
	whole := bytes.LastIndexByte(e.partial, '\n') + 1
	if len(e.partial)-whole > maxLine {
		whole = len(e.partial)
	}
	_, err := io.WriteString(e.out, Escape(string(e.partial[:whole])))
	e.partial = e.partial[whole:]
	return len(p), err
}

// Flush writes a last line that has no end.
func (e *Escaper) Flush() { _, _ = io.WriteString(e.out, Escape(string(e.partial))) }

// WithoutColour drops the sequences that colour a text, which Escape would spell out.
func WithoutColour(text string) string {
	var plain strings.Builder
	for {
		before, rest, found := strings.Cut(text, "\x1b[")
		if plain.WriteString(before); !found {
			return plain.String()
		}
		var isColour bool
		if text, isColour = strings.CutPrefix(strings.TrimLeft(rest, "0123456789;:"), "m"); !isColour {
			plain.WriteString("\x1b[")
			text = rest
		}
	}
}
