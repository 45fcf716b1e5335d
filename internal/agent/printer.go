package agent

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"

	"parallel-cc/internal/terminal"
)

// A tool's call and its result are cut to this many lines, of this many characters.
const (
	shownLines = 6
	shownWidth = 200
)

const (
	subagentIndent = "    "
	resultIndent   = "  "
)

// eventPrinter formats the agent's events for a reader.
type eventPrinter struct {
	out     io.Writer
	palette terminal.Palette
	// lastText is the last text of the agent's that was printed.
	lastText string
}

// printEvent prints nothing for an event of an unknown kind.
func (p *eventPrinter) printEvent(e event) {
	indent := ""
	if e.Parent != "" {
		indent = subagentIndent
	}
	switch {
	case e.Subtype == "api_retry":
		p.print(indent, describeRetry(e), color.FgYellow)
	case e.Subtype == "compact_boundary":
		p.printNote(indent, "(the conversation was compacted)")
	case e.Type == "assistant" || e.Type == "user":
		for _, b := range parseBlocks(e.Message.Content) {
			p.printBlock(indent, b, e.Type == "assistant")
		}
	}
}

// describeRetry leaves out the status if the request got no response.
func describeRetry(e event) string {
	failure := "the model request failed"
	if e.Status != 0 {
		failure += fmt.Sprintf(" with status %d", e.Status)
	}
	return fmt.Sprintf("(%s; retry %d of %d)", failure, e.Attempt, e.MaxRetries)
}

func (p *eventPrinter) printBlock(indent string, b block, fromAgent bool) {
	switch {
	case b.Type == "text" && fromAgent:
		p.lastText = b.Text
		p.print(indent, b.Text)
	case b.Type == "tool_use" || b.Type == "server_tool_use":
		input := strings.ReplaceAll(shorten(b.mainInput()), "\n", "\n> ")
		p.print(indent, "> "+terminal.Headline(b.Name, shownWidth)+": "+input, color.FgCyan)
	case b.Type == "tool_result" && b.IsError:
		p.print(indent+resultIndent, "error: "+shorten(b.resultText()), color.FgRed)
	case b.Type == "tool_result":
		p.print(indent+resultIndent, shorten(b.resultText()), color.Faint)
	}
}

// printConclusion prints the agent's final answer, unless that repeats its last text. A failure is left for the caller
// to report.
func (p *eventPrinter) printConclusion(c Conclusion) {
	if !c.Failed && c.Text != p.lastText {
		p.print("", c.Text)
	}
}

func (p *eventPrinter) printNote(indent, text string) { p.print(indent, text, color.Faint) }

// print indents each line of text, and escapes its control characters.
func (p *eventPrinter) print(indent, text string, attributes ...color.Attribute) {
	var shown strings.Builder
	for line := range strings.Lines(text) {
		line = terminal.Escape(strings.TrimRight(line, "\r\n"))
		if len(attributes) > 0 {
			line = p.palette.Paint(line, attributes...)
		}
		shown.WriteString(indent + line + "\n")
	}
	_, _ = io.WriteString(p.out, shown.String()) // The writer reports its own failure.
}

// shorten cuts a text to shownLines and shownWidth. It keeps a single extra line, since a note would be no shorter.
func shorten(text string) string {
	text = strings.Trim(text, "\r\n")
	lines := strings.SplitN(text, "\n", shownLines+1)
	if extra := strings.Count(text, "\n") + 1 - shownLines; extra > 1 {
		lines[shownLines] = fmt.Sprintf("(%d more lines)", extra)
	}
	for i, line := range lines {
		lines[i] = shortenLine(line)
	}
	return strings.Join(lines, "\n")
}

func shortenLine(line string) string {
	// A line may have megabytes, so no more is decoded than is needed to see that it is too long.
	const enoughBytes = (shownWidth + 1) * utf8.UTFMax
	runes := []rune(line[:min(len(line), enoughBytes)])
	if len(runes) <= shownWidth {
		return line
	}
	return string(runes[:shownWidth]) + "..."
}
