//go:build linux && (amd64 || arm64)

package rootfs

import (
	"fmt"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

const (
	progressInterval = 100 * time.Millisecond
	maxExcerptLength = 300
)

// progress is a writer that counts bytes, and shows their number on the status line.
type progress struct {
	log  provider.Log
	verb string
	// total is 0 if it is not known.
	total int64
	done  int64
	shown time.Time
}

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	if time.Since(p.shown) >= progressInterval {
		p.shown = time.Now()
		p.log.Status(p.summary())
	}
	return len(data), nil
}

func (p *progress) summary() string {
	done := units.HumanSize(float64(p.done))
	if p.total == 0 {
		return fmt.Sprintf("%s: %s", p.verb, done)
	}
	return fmt.Sprintf("%s: %s of %s", p.verb, done, units.HumanSize(float64(p.total)))
}

// excerpt makes text from an image or a registry fit to be part of a message.
func excerpt(text string) string { return terminal.Escape(terminal.Headline(text, maxExcerptLength)) }
