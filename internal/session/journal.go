package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A journal is a file of JSON lines, to which several processes append without a lock.

// journalVersion is the format of the lines of each journal.
const journalVersion = 1

func openJournal(file string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// appendLine starts with a line end, so that a line which a full disk cut short spoils no other.
func appendLine[T any](journal io.Writer, entry T) error {
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	_, err = journal.Write(append([]byte("\n"), line...))
	return err
}

func appendToJournal[T any](file string, entry T) error {
	journal, err := openJournal(file)
	if err != nil {
		return err
	}
	return errors.Join(appendLine(journal, entry), journal.Close())
}

// readJournal skips damaged lines, and takes a missing file for an empty one.
func readJournal[T any](file string) []T {
	content, _ := os.ReadFile(file)
	var entries []T
	for line := range bytes.Lines(content) {
		var entry T
		if json.Unmarshal(line, &entry) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}
