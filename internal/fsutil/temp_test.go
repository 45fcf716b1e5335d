//go:build unix

package fsutil

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAbandonedFilesAreRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	abandoned := filepath.Join(dir, ".tmp-1")
	if err := os.WriteFile(abandoned, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := WriteStream(filepath.Join(dir, "file"), 0o600, func(io.Writer) error {
		RemoveAbandoned(dir, ".")
		return nil
	})
	if err != nil {
		t.Errorf("a write in progress was disturbed: %v", err)
	}
	if Exists(abandoned) {
		t.Error("the abandoned file is still there")
	}
}
