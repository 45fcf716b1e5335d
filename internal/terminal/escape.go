package terminal

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Escape replaces control characters, other than newline and tab, with Go escapes such as \x1b. Text from a sandbox, an
// engine or a file name can then be printed without letting it send commands to the terminal.
func Escape(text string) string {
	if !strings.ContainsFunc(text, isNotPrintableASCII) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if needsEscaping(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isNotPrintableASCII(r rune) bool { return r < ' ' || r > '~' }

func needsEscaping(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Fit turns any text into a single escaped line of at most width characters.
func Fit(text string, width int) string {
	line := strings.Join(strings.Fields(text), " ")
	return fmt.Sprintf("%.*s", max(width, 0), Escape(line))
}

// maxBufferedLine is the length above which an Escaper stops waiting for the end of a line.
const maxBufferedLine = 1 << 20

// Escaper is a writer that applies Escape to a stream. It works a line at a time, so that it does not split a
// multi-byte character that arrives in two writes.
type Escaper struct {
	out      io.Writer
	buffered []byte
}

// NewEscaper returns an Escaper that writes to out. The caller must call Flush after the last write.
func NewEscaper(out io.Writer) *Escaper { return &Escaper{out: out} }

// Write escapes and writes all complete lines, and buffers the rest.
func (e *Escaper) Write(p []byte) (int, error) {
	e.buffered = append(e.buffered, p...)
	end := bytes.LastIndexByte(e.buffered, '\n') + 1
	if len(e.buffered)-end > maxBufferedLine {
		end = len(e.buffered)
	}
	_, err := io.WriteString(e.out, Escape(string(e.buffered[:end])))
	e.buffered = e.buffered[end:]
	return len(p), err
}

// Flush writes the last line, if that line did not end with a newline.
func (e *Escaper) Flush() {
	_, _ = io.WriteString(e.out, Escape(string(e.buffered)))
}

// Headline returns text on a single line. If that has more than length characters, it is cut off there with "...".
func Headline(text string, length int) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > length {
		return string(line[:length]) + "..."
	}
	return string(line)
}
