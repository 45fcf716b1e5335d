//go:build linux

package main

import (
	"fmt"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAJournalIgnoresAnIncompleteLastLine(t *testing.T) {
	t.Parallel()
	const text = "started\nwrote plain-1a\nwrote tracked-1a\ncommitted abc\nexited 4"
	partial := parseJournal(text)
	Equal(t, "started", partial.started, true)
	Equal(t, "the work", fmt.Sprint(partial.files, partial.commits), "[plain-1a tracked-1a] [abc]")
	Equal(t, "exited", partial.exited, false)
	Equal(t, "exited with 42", parseJournal(text+"2\n").exitedWith(42), true)
}
