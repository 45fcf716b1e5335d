package terminal

import (
	"fmt"

	"github.com/fatih/color"
)

// These sequences undo what an untrusted command may have left on a terminal to hide or garble the text after it.
const (
	// endOpenSequence ends an unfinished escape sequence or string, which would swallow the next text.
	endOpenSequence = "\x18\x1b\\"
	// resetText restores the colours, the visibility and the character set.
	resetText = "\x1b[0m\x1b(B\x0f"
	// resetMargins makes the whole screen scroll. That moves the cursor, whose position is therefore saved around it.
	resetMargins = "\x1b7\x1b[r\x1b8"
	eraseBelow   = "\x1b[J"
)

// ResetDisplay makes the terminal show the next message as it is written, on a clear line of its own. It does nothing
// unless stderr is a terminal.
func (p *Printer) ResetDisplay() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.display.canRedraw {
		p.display.write(endOpenSequence+resetText+resetMargins+enableWrap+p.display.newline+eraseBelow, nil)
	}
}

// Reportf prints a result that the user has asked for, and that is therefore shown at every level.
func (p *Printer) Reportf(format string, args ...any) {
	p.print(LevelError, "", color.Reset, fmt.Sprintf(format, args...))
}
