package terminal

import "strings"

// maxHeldMessages bounds the messages that wait for Release. Any later one is shown at once, so that none is lost.
const maxHeldMessages = 1000

// Hold keeps later messages off the terminal until Release. They still reach the log at once.
// It does nothing if stderr is not a terminal.
func (p *Printer) Hold() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holding = p.holding || IsTerminal(p.display.file)
}

// Release shows the messages that Hold has kept back.
func (p *Printer) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holding = false
	if len(p.held) > 0 {
		p.writeAbovePanel(strings.Join(p.held, ""))
		p.held = nil
	}
}
