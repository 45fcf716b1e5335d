package batch

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testLog is a run.Log that collects its messages.
type testLog struct{ Buffer }

func (l *testLog) Alertf(format string, args ...any) { fmt.Fprintf(l, "alert: "+format+"\n", args...) }
func (l *testLog) Tipf(format string, args ...any)   { fmt.Fprintf(l, "tip: "+format+"\n", args...) }
func (l *testLog) Tee(io.Writer)                     {}

// newTestDir returns a results directory in a new checkout. The directory does not exist yet.
func newTestDir(t *testing.T) resultsDir {
	t.Helper()
	checkout, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	state := session.StateDir{Path: t.TempDir()}
	Must(t, state.Prepare())
	dir, err := locateResultsDir(state, checkout, filepath.Join(checkout, "results"))
	Must(t, err)
	return dir
}

// listDir returns the names in a directory, separated by spaces.
func listDir(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	Must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

// expectError checks that err contains want, or is nil if want is empty.
func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" {
		Must(t, err)
		return
	}
	if err == nil {
		t.Fatalf("got no error, want %q", want)
	}
	Contains(t, err.Error(), want)
}

// hostileText returns a text that is full of Markdown, HTML and control characters.
func hostileText(random *rand.Rand) string {
	pieces := []string{
		"|", "\n", "\r", "# ", "`", "```", "<img src=x>", "[a](b)", "![", "\\", "*", "http://x", "www.x", "\x1b[2J",
		"é", "a", " ", "&lt;",
	}
	var text strings.Builder
	for range 1 + random.IntN(12) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}
