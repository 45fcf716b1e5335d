package gitsync

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"parallel-cc/internal/test/testrig"
)

func TestOnlyTheSameSessionTakesOverAnAbandonedIndexLock(t *testing.T) {
	t.Parallel()
	gitDir := t.TempDir()
	index := filepath.Join(gitDir, "index")
	abandoned, err := lockIndex(t.Context(), index, "first")
	testrig.Must(t, err)
	testrig.Must(t, abandoned.file.Close())

	ctx, cancel := context.WithTimeout(t.Context(), 3*indexLockRetryInterval)
	defer cancel()
	if _, err := lockIndex(ctx, index, "second"); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("got %v, want fs.ErrExist", err)
	}

	lock, err := lockIndex(t.Context(), index, "first")
	testrig.Must(t, err)
	testrig.Must(t, lock.write(indexFile{data: []byte("new"), modTime: time.Now()}))
	testrig.Must(t, lock.commit())
	testrig.Equal(t, "index", testrig.Read(t, index), "new")
	entries, err := os.ReadDir(gitDir)
	testrig.Must(t, err)
	testrig.Equal(t, "files in the git directory", len(entries), 1)
}
