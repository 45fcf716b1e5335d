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
	progress int // the lines of it that are on the screen
	board    []string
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
// last. Empty text clears it. A board has the screen to itself.
func (p *Printer) Status(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.board != nil {
		return
	}
	if p.write(""); text == "" || !p.mayAnimate() {
		return
	}
	_, cols := Size(p.screen)
	fmt.Fprint(p.out, p.palette.Paint(Fit(text, cols-1), color.Faint))
	p.progress = 1
}

// Fit makes any text one harmless line of at most width characters.
func Fit(text string, width int) string {
	return fmt.Sprintf("%.*s", max(width, 0), Escape(strings.Join(strings.Fields(text), " ")))
}

// Board shows lines below all messages, in place of the last ones. Nil removes
// them. They must fit the screen's height, and be escaped.
func (p *Printer) Board(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.board = lines
	p.write("")
}

// write puts text where any progress was, and the board below it. It is one
// write, so that nothing flickers, and a kill cannot leave wrapping off.
func (p *Printer) write(text string) {
	const noWrap, wrap = "\x1b[?7l", "\x1b[?7h" // a wide character must not make a line two
	text = p.eraser() + text
	if len(p.board) > 0 && p.mayAnimate() {
		text, p.progress = text+noWrap+strings.Join(p.board, p.newline)+wrap, len(p.board)
	}
	if text != "" {
		fmt.Fprint(p.out, text)
	}
}

// Animates reports whether progress can be shown at all.
func (p *Printer) Animates() bool { return p.screen != nil }

func (p *Printer) mayAnimate() bool {
	return p.screen != nil && p.level >= LevelWarn && ownsScreen(p.screen)
}

func ownsScreen(screen *os.File) (owns bool) {
	withFD(screen, func(fd int) { owns = inForeground(fd) })
	return owns
}

// eraser returns what takes the progress off the screen.
func (p *Printer) eraser() string {
	lines := p.progress
	if p.progress = 0; lines == 0 || !ownsScreen(p.screen) { // the shell has written below it since
		return ""
	}
	return "\r\x1b[K" + strings.Repeat("\x1b[A\x1b[K", lines-1)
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
		p.write(line(label, message, p.newline))
	}
}

func line(label, message, newline string) string {
	return "parallel-cc: " + label + strings.ReplaceAll(Escape(message), "\n", newline+"  ") + newline
}
