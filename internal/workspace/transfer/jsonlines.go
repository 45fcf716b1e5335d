package transfer

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"

	"parallel-cc/internal/fsutil"
)

// formatVersion is the version of the files that this package stores.
const formatVersion = 1

// versionLine is the first line of a stored file.
type versionLine struct {
	Version int `json:"version"`
}

// saveLines stores the format version, followed by a line of JSON for each item.
func saveLines[T any](path string, items iter.Seq[T]) error {
	return fsutil.WriteStream(path, 0o600, func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		if err := encoder.Encode(versionLine{Version: formatVersion}); err != nil {
			return err
		}
		for item := range items {
			if err := encoder.Encode(item); err != nil {
				return err
			}
		}
		return nil
	})
}

// loadLines calls add for each item in a file that saveLines wrote.
func loadLines[T any](path string, add func(T)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(bufio.NewReader(file))
	var first versionLine
	if err := decoder.Decode(&first); err != nil || first.Version != formatVersion {
		return fmt.Errorf("%s is damaged, or was written by a newer version of parallel-cc", path)
	}
	for decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return fmt.Errorf("%s is damaged: %w", path, err)
		}
		add(item)
	}
	return nil
}
