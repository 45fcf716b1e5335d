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

// newTemporaryIndex returns the index of a `git commit -a` that is waiting for its hook.
func newTemporaryIndex(t *testing.T) string {
	index := filepath.Join(t.TempDir(), "index.lock")
	testrig.Must(t, os.WriteFile(index, nil, 0o600))
	return index
}

func TestAKilledHooksLockDoesNotStopTheNextHook(t *testing.T) {
	t.Parallel()
	index := newTemporaryIndex(t)
	abandoned, err := lockIndex(t.Context(), index, "first")
	testrig.Must(t, err)
	testrig.Must(t, abandoned.file.Close())

	lock, err := lockIndex(t.Context(), index, "second")
	testrig.Must(t, err)
	lock.release()
	entries, err := os.ReadDir(filepath.Dir(index))
	testrig.Must(t, err)
	testrig.Equal(t, "files in the git directory", len(entries), 1)
}

func TestTheIndexOfAnInterruptedCommitIsNotCreatedAgain(t *testing.T) {
	t.Parallel()
	index := newTemporaryIndex(t)
	lock, err := lockIndex(t.Context(), index, "first")
	testrig.Must(t, err)
	testrig.Must(t, os.Remove(index))

	testrig.Equal(t, "whether the index was replaced", lock.commit() == nil, false)
	entries, err := os.ReadDir(filepath.Dir(index))
	testrig.Must(t, err)
	testrig.Equal(t, "files in the git directory", len(entries), 0)
}
