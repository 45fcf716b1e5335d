//go:build linux

package main

import (
	"fmt"
	"strings"
	"sync"
)

// transcript collects what parallel-cc printed to stderr during one trial. It is shown with a failure, and the audit
// searches it for the recovery commands that a user would have seen. It is safe for concurrent use.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) add(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text.WriteString(text)
}

// addCommand adds the stderr of a command, below a line that holds the command's words.
func (t *transcript) addCommand(stderr string, words ...string) {
	t.add(fmt.Sprintf("$ %s\n%s", words, stderr))
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
