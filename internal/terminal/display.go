package terminal

import (
	"fmt"
	"os"
	"strings"
)

// The escape sequences with which progress is drawn.
const (
	eraseLine   = "\x1b[K"
	cursorUp    = "\x1b[A"
	disableWrap = "\x1b[?7l"
	enableWrap  = "\x1b[?7h"
)

// display is the stream that a Printer writes to. It keeps track of the progress lines at the bottom of the screen, so
// that it can erase them before the next write. It is not safe for concurrent use.
type display struct {
	file    *os.File
	newline string
	// canRedraw means that the stream is a terminal on which lines can be erased.
	canRedraw bool
	// progressLines is the number of progress lines that are on the screen now.
	progressLines int
}

func newDisplay(file *os.File) display {
	d := display{file: file, newline: "\n", canRedraw: supportsEscapes(file)}
	if IsTerminal(file) {
		// A terminal in raw mode does not add the carriage return itself.
		d.newline = "\r\n"
	}
	return d
}

// write replaces the progress lines with text, and draws panel below the text as the new progress lines. It makes a
// single write, so that nothing flickers and a kill cannot leave line wrapping turned off.
func (d *display) write(text string, panel []string) {
	output := d.eraseSequence() + text
	d.progressLines = len(panel)
	if len(panel) > 0 {
		// Wrapping is turned off because a wide character could otherwise make one line take up two.
		output += disableWrap + strings.Join(panel, d.newline) + enableWrap
	}
	if output != "" {
		fmt.Fprint(d.file, output)
	}
}

// writeStatus draws a single progress line. Earlier progress lines must have been erased.
func (d *display) writeStatus(line string) {
	fmt.Fprint(d.file, line)
	d.progressLines = 1
}

// eraseSequence returns the escape sequence that removes the progress lines from the screen.
func (d *display) eraseSequence() string {
	// If this process has moved to the background, the shell has written below the progress lines since.
	if d.progressLines == 0 || !isForegroundOf(d.file) {
		return ""
	}
	return "\r" + eraseLine + strings.Repeat(cursorUp+eraseLine, d.progressLines-1)
}
