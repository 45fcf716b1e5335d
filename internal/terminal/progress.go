package terminal

import "github.com/fatih/color"

// Animates reports whether stderr is a terminal on which progress can be drawn.
func (p *Printer) Animates() bool { return p.display.canRedraw }

// Status shows one temporary line of progress in place of the previous line. Empty text clears the line. Status does
// nothing while a panel is set.
func (p *Printer) Status(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.panel != nil {
		return
	}
	p.display.write("", nil)
	if text == "" || !p.progressVisible() {
		return
	}
	_, columns := Size(p.display.file)
	p.display.writeStatus(p.palette.Paint(Fit(text, columns-1), color.Faint))
}

// Board shows a panel of progress lines that stays below all messages, in place of the previous panel. Nil removes the
// panel. The lines must already be escaped, and must fit the height of the screen.
func (p *Printer) Board(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.panel = lines
	p.writeAbovePanel("")
}

// writeAbovePanel writes text, and redraws the panel below it. The caller must hold p.mu.
func (p *Printer) writeAbovePanel(text string) {
	if len(p.panel) > 0 && p.progressVisible() {
		p.display.write(text, p.panel)
	} else {
		p.display.write(text, nil)
	}
}

// progressVisible reports whether progress should be drawn now. The caller must hold p.mu.
func (p *Printer) progressVisible() bool {
	return p.display.canRedraw && p.level >= LevelWarn && isForegroundOf(p.display.file)
}
