package terminal

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

type fakeHolder struct{ holding bool }

func (h *fakeHolder) Hold()    { h.holding = true }
func (h *fakeHolder) Release() { h.holding = false }

func TestScreenWatcherFollowsModesHoweverTheOutputIsSplit(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]bool{
		"plain \x1b[31mred\x1b[0m [?1049h":    false,
		"\x1b[?1049hdrawing":                  true,
		"\x1b[?1;47h":                         true,
		"\x1b[?1049h\x1b[?25l\x1b[?1049l":     true,
		"\x1b[?1049h\x1b[?25l\x1b[?25h":       true,
		"\x1b[?25l\x1b[?12;25h":               false,
		"\x1b[?2004h$ ls\r\n\x1b[?2004l":      false,
		"\x1b[?2004h\x1bc":                    false,
		"\x1b[?10\x1b[?2004h":                 true,
		"\x1b[1049h\x1b[?h\x1b[?1049$p":       false,
		"\x1b[?" + strings.Repeat("1;", 1000): false,
	} {
		for _, size := range []int{1, 2, 5, len(output)} {
			var screen strings.Builder
			holder := &fakeHolder{}
			watcher := NewScreenWatcher(&screen, holder)
			for start := 0; start < len(output); start += size {
				_, err := watcher.Write([]byte(output[start:min(start+size, len(output))]))
				testrig.Must(t, err)
			}
			testrig.Equal(t, fmt.Sprintf("holding after %.60q in pieces of %d", output, size), holder.holding, want)
			testrig.Equal(t, "the screen", screen.String(), output)
			watcher.Close()
			testrig.Equal(t, "holding after Close", holder.holding, false)
		}
	}
}
