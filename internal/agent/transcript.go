package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/fatih/color"

	"parallel-cc/internal/terminal"
)

const (
	// maxLine bounds an event. One with an image or a large file is far smaller.
	maxLine = 16 << 20
	// A tool's call and its result are cut to this many lines, of this many characters.
	shownLines = 6
	shownWidth = 200
)

// Conclusion is how Claude Code says that it ended.
type Conclusion struct {
	Failed bool
	// Text is its last message, or what went wrong.
	Text  string
	Turns int
}

// Transcript turns Claude Code's events into text as they arrive. Nothing that
// the agent writes reaches the terminal as a control sequence.
type Transcript struct {
	out        io.Writer
	palette    terminal.Palette
	line       []byte
	tooLong    bool
	lastText   string
	conclusion atomic.Pointer[Conclusion]
}

// NewTranscript returns a Transcript, which must be flushed at the end.
func NewTranscript(out io.Writer, palette terminal.Palette) *Transcript {
	return &Transcript{out: out, palette: palette}
}

// Conclusion returns nil if there has been none.
func (t *Transcript) Conclusion() *Conclusion { return t.conclusion.Load() }

func (t *Transcript) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if t.tooLong = t.tooLong || len(t.line)+len(piece) > maxLine; !t.tooLong {
			t.line = append(t.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			t.Flush()
		}
	}
	return len(p), nil
}

// Flush shows a last line that has no end.
func (t *Transcript) Flush() {
	var e event
	_ = json.Unmarshal(t.line, &e) // a field of a new type does not spoil the others
	switch {
	case t.tooLong:
		t.print("", "(an event of over 16 MiB is not shown)", color.Faint)
	case e.Type == "":
		t.print("", string(t.line))
	default:
		t.show(e)
	}
	t.line, t.tooLong = t.line[:0], false
}

func (t *Transcript) show(e event) {
	indent := ""
	if e.Parent != "" {
		indent = "    "
	}
	switch {
	case e.Type == "result":
		c := &Conclusion{Failed: e.IsError, Text: cmp.Or(e.Result, strings.Join(e.Errors, "; ")), Turns: e.Turns}
		if c.Failed {
			c.Text = cmp.Or(c.Text, e.Subtype)
		} else if c.Text != t.lastText {
			t.print("", c.Text)
		}
		t.conclusion.Store(c)
	case e.Subtype == "api_retry":
		t.print(indent, fmt.Sprintf("(the request failed, with status %d; retry %d of %d)", e.Status, e.Attempt, e.MaxRetries), color.FgYellow)
	case e.Subtype == "compact_boundary":
		t.print(indent, "(the conversation was compacted)", color.Faint)
	case e.Type == "assistant" || e.Type == "user":
		for _, b := range blocksOf(e.Message.Content) {
			t.showBlock(indent, b, e.Type == "assistant")
		}
	}
}

func (t *Transcript) showBlock(indent string, b block, fromAgent bool) {
	switch {
	case b.Type == "text" && fromAgent:
		t.lastText = b.Text
		t.print(indent, b.Text)
	case b.Type == "tool_use" || b.Type == "server_tool_use":
		t.print(indent, "> "+terminal.Headline(b.Name, shownWidth)+": "+strings.ReplaceAll(abridge(b.subject()), "\n", "\n> "), color.FgCyan)
	case b.Type == "tool_result" && b.IsError:
		t.print(indent+"  ", "error: "+abridge(b.output()), color.FgRed)
	case b.Type == "tool_result":
		t.print(indent+"  ", abridge(b.output()), color.Faint)
	}
}

func abridge(text string) string {
	text = strings.Trim(text, "\r\n")
	lines := strings.SplitN(text, "\n", shownLines+1)
	if more := strings.Count(text, "\n") + 1 - shownLines; more > 1 {
		lines[shownLines] = fmt.Sprintf("(%d more lines)", more)
	}
	for i, line := range lines {
		if runes := []rune(line[:min(len(line), 4*shownWidth+4)]); len(runes) > shownWidth {
			lines[i] = string(runes[:shownWidth]) + "..."
		}
	}
	return strings.Join(lines, "\n")
}

func (t *Transcript) print(indent, text string, attributes ...color.Attribute) {
	var shown strings.Builder
	for line := range strings.Lines(text) {
		if line = terminal.Escape(strings.TrimRight(line, "\r\n")); len(attributes) > 0 {
			line = t.palette.Paint(line, attributes...)
		}
		shown.WriteString(indent + line + "\n")
	}
	_, _ = io.WriteString(t.out, shown.String()) // out reports its own failure
}
