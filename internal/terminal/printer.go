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

// Level is how much of our own talk the user wants.
type Level int

// Errors are always shown.
const (
	LevelError Level = iota
	LevelWarn
	LevelDebug
)

// Palette colours text for one stream, or leaves it plain.
type Palette struct{ enabled bool }

// PaletteFor colours only a terminal, and obeys NO_COLOR.
func PaletteFor(file *os.File) Palette {
	return Palette{enabled: animated(file) && os.Getenv("NO_COLOR") == ""}
}

func animated(file *os.File) bool { return IsTerminal(file) && os.Getenv("TERM") != "dumb" }

// Paint returns text with the given attributes.
func (p Palette) Paint(text string, attributes ...color.Attribute) string {
	if !p.enabled {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

// Printer writes our own messages to stderr. It is safe for concurrent use.
type Printer struct {
	out     io.Writer
	palette Palette
	newline string
	started time.Time
	warned  sync.Map
	screen  *os.File // nil if progress cannot be shown

	mu       sync.Mutex
	level    Level
	tee      io.Writer
	progress bool // a status line is on the screen
}

// NewPrinter returns a printer at LevelWarn.
func NewPrinter(stderr *os.File) *Printer {
	p := &Printer{out: stderr, palette: PaletteFor(stderr), newline: "\n", started: time.Now(), level: LevelWarn}
	if IsTerminal(stderr) {
		p.newline = "\r\n" // it may be raw
	}
	if animated(stderr) {
		p.screen = stderr
	}
	return p
}

// Status shows one line of passing progress on a terminal, in place of the
// last. Empty text clears it.
func (p *Printer) Status(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearStatus()
	if text == "" || p.screen == nil || p.level < LevelWarn || !ownsScreen(p.screen) {
		return
	}
	_, cols := Size(p.screen)
	line := []rune(Escape(strings.Join(strings.Fields(text), " ")))
	fmt.Fprint(p.out, p.palette.Paint(string(line[:min(len(line), cols-1)]), color.Faint))
	p.progress = true
}

func ownsScreen(screen *os.File) (owns bool) {
	withFD(screen, func(fd int) { owns = inForeground(fd) })
	return owns
}

func (p *Printer) clearStatus() {
	if p.progress {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.progress = false
	}
}

// SetLevel hides the messages above level.
func (p *Printer) SetLevel(level Level) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.level = level
}

// Tee sends a plain copy of later messages to a log.
func (p *Printer) Tee(log io.Writer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tee = log
}

// Debugf tells of a step, with the time since we started.
func (p *Printer) Debugf(format string, args ...any) {
	stamp := fmt.Sprintf("[%.3fs] ", time.Since(p.started).Seconds())
	p.print(LevelDebug, stamp, color.Faint, fmt.Sprintf(format, args...))
}

// Infof tells of something that the user would otherwise wonder about.
func (p *Printer) Infof(format string, args ...any) {
	p.print(LevelWarn, "", color.Reset, fmt.Sprintf(format, args...))
}

// Tipf is Infof for what is of use only now, and so stays out of the log.
func (p *Printer) Tipf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.show(LevelWarn, "", fmt.Sprintf(format, args...))
}

// Warnf tells of a risk, or of something that did not work and was not needed.
func (p *Printer) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := p.warned.LoadOrStore(message, true); !repeated {
		p.print(LevelWarn, "warning: ", color.FgYellow, message)
	}
}

// Alertf is a warning about the user's work, which no level hides.
func (p *Printer) Alertf(format string, args ...any) {
	p.print(LevelError, "warning: ", color.FgYellow, fmt.Sprintf(format, args...))
}

// Error tells of a failure, and of its remedy if there is one.
func (p *Printer) Error(cause, remedy string) {
	p.print(LevelError, "error: ", color.FgRed, cause)
	if remedy != "" {
		p.print(LevelError, "hint: ", color.FgCyan, remedy)
	}
}

func (p *Printer) print(level Level, label string, colour color.Attribute, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tee != nil && level <= max(p.level, LevelWarn) { // --quiet is for the screen
		fmt.Fprint(p.tee, line(label, message, "\n"))
	}
	if label != "" {
		label = p.palette.Paint(label, colour)
	}
	p.show(level, label, message)
}

func (p *Printer) show(level Level, label, message string) {
	if level <= p.level {
		p.clearStatus()
		fmt.Fprint(p.out, line(label, message, p.newline))
	}
}

func line(label, message, newline string) string {
	return "parallel-cc: " + label + strings.ReplaceAll(Escape(message), "\n", newline+"  ") + newline
}
