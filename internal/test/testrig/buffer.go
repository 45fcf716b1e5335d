package testrig

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

// Buffer collects output, and may be read while it is being written. It also implements provider.Log.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// WaitFor waits until the buffer contains text. If the wait times out, the content so far is logged.
func (b *Buffer) WaitFor(t testing.TB, text string) {
	t.Helper()
	found := false
	defer func() {
		if !found {
			t.Logf("so far: %q", b)
		}
	}()
	Eventually(t, fmt.Sprintf("the output %q", text), func() bool { return strings.Contains(b.String(), text) })
	found = true
}

// Debugf implements provider.Log.
func (b *Buffer) Debugf(format string, args ...any) { fmt.Fprintf(b, "debug: "+format+"\n", args...) }

// Infof implements provider.Log.
func (b *Buffer) Infof(format string, args ...any) { fmt.Fprintf(b, "info: "+format+"\n", args...) }

// Warnf implements provider.Log.
func (b *Buffer) Warnf(format string, args ...any) { fmt.Fprintf(b, "warning: "+format+"\n", args...) }

// Status implements provider.Log.
func (b *Buffer) Status(text string) { fmt.Fprintln(b, "status:", text) }
