package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"
)

// Level says how many of this program's own messages are shown.
type Level int

// Each level also shows the messages of the levels before it.
const (
	LevelError Level = iota
	LevelWarn
	LevelDebug
)

// Printer writes this program's own messages and progress to stderr. It is safe for concurrent use.
type Printer struct {
	palette Palette
	started time.Time
	// warnings holds the warnings that have been printed, as its keys.
	warnings sync.Map

	mu      sync.Mutex
	display display
	level   Level
	log     io.Writer
	panel   []string
	// held has the formatted messages that were printed while holding was set.
	holding bool
	held    []string
}

// NewPrinter returns a printer at LevelWarn.
func NewPrinter(stderr *os.File) *Printer {
	return &Printer{palette: PaletteFor(stderr), started: time.Now(), display: newDisplay(stderr), level: LevelWarn}
}

// SetLevel hides the messages above level.
func (p *Printer) SetLevel(level Level) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.level = level
}

// Tee also writes all later messages to log, without colour.
func (p *Printer) Tee(log io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = log
}

// Debugf prints a message at LevelDebug, with the time since the printer was created.
func (p *Printer) Debugf(format string, args ...any) {
	elapsed := fmt.Sprintf("[%.3fs] ", time.Since(p.started).Seconds())
	p.print(LevelDebug, elapsed, color.Faint, fmt.Sprintf(format, args...))
}

// Infof prints a message that explains something that the user would otherwise wonder about.
func (p *Printer) Infof(format string, args ...any) {
	p.print(LevelWarn, "", color.Reset, fmt.Sprintf(format, args...))
}

// Tipf is like Infof for a message that is useful only at this moment, and so is left out of the log.
func (p *Printer) Tipf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(LevelWarn, "", fmt.Sprintf(format, args...))
}

// Warnf prints a warning about a risk, or about an optional step that failed. A repeated warning is printed only once.
func (p *Printer) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := p.warnings.LoadOrStore(message, true); !repeated {
		p.print(LevelWarn, "warning: ", color.FgYellow, message)
	}
}

// Alertf prints a warning that concerns the user's work, and so is shown at every level.
func (p *Printer) Alertf(format string, args ...any) {
	p.print(LevelError, "warning: ", color.FgYellow, fmt.Sprintf(format, args...))
}

// Error prints an error message, followed by its hint unless the hint is empty.
func (p *Printer) Error(message, hint string) {
	p.print(LevelError, "error: ", color.FgRed, message)
	if hint != "" {
		p.print(LevelError, "hint: ", color.FgCyan, hint)
	}
}

// print writes a message to the log and to the display.
func (p *Printer) print(level Level, label string, labelColour color.Attribute, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The log gets warnings even at LevelError, because --quiet applies only to the screen.
	if p.log != nil && level <= max(p.level, LevelWarn) {
		fmt.Fprint(p.log, formatMessage(label, message, "\n"))
	}
	if label != "" {
		label = p.palette.Paint(label, labelColour)
	}
	p.show(level, label, message)
}

// show writes a message to the display only. The caller must hold p.mu.
func (p *Printer) show(level Level, label, message string) {
	if level > p.level {
		return
	}
	text := formatMessage(label, message, p.display.newline)
	if p.holding && len(p.held) < maxHeldMessages {
		p.held = append(p.held, text)
		return
	}
	p.writeAbovePanel(text)
}

// formatMessage escapes a message and indents its later lines, so that none of them can pass for a separate message.
func formatMessage(label, message, newline string) string {
	return "parallel-cc: " + label + strings.ReplaceAll(Escape(message), "\n", newline+"  ") + newline
}
