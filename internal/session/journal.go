package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// journalVersion is the format of the entries of every journal. A journal is a file of JSON lines, to which several
// processes append without a lock.
const journalVersion = 1

func openJournal(file string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

// appendLine writes the newline before the entry, so that an entry which a full disk cut short damages no other.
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

// readJournal returns a journal's entries. It skips damaged lines, and treats a missing file as empty.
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
