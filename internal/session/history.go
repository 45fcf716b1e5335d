package session

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Retention is how long the record and the log of a finished run are kept.
const Retention = 30 * 24 * time.Hour

func (s Store) historyDir() string { return filepath.Join(s.Dir, "history") }

func (s Store) historyFile(id provider.ID) string {
	return filepath.Join(s.historyDir(), string(id)+".json")
}

func (s Store) archive(id provider.ID) error {
	if fsutil.Exists(s.historyFile(id)) { // an earlier removal got this far
		return nil
	}
	now := time.Now()
	return errors.Join(os.MkdirAll(s.historyDir(), 0o700), os.Chtimes(s.recordFile(id), now, now), os.Rename(s.recordFile(id), s.historyFile(id)))
}

func (s Store) readFinished(id provider.ID) Record {
	record := readRecord(s.historyFile(id), id)
	record.Finished = true
	return record
}

func listIDs(dir, suffix string) ([]provider.ID, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []provider.ID
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok && provider.ID(name).Validate() == nil {
			ids = append(ids, provider.ID(name))
		}
	}
	return ids, nil
}

// Forget deletes the log of a run, and its record in the history.
func (s Store) Forget(id provider.ID) error {
	var errs []error
	for _, file := range append(s.logFiles(id), s.logLock(id), s.execsFile(id), s.historyFile(id)) {
		errs = append(errs, os.RemoveAll(file))
	}
	return errors.Join(errs...)
}

// Expire forgets the runs that finished longer ago than age, and counts them.
func (s Store) Expire(age time.Duration) (count int, err error) {
	ids, err := listIDs(s.historyDir(), ".json")
	for _, id := range ids {
		if info, statErr := os.Stat(s.historyFile(id)); statErr == nil && time.Since(info.ModTime()) >= age {
			count, err = count+1, errors.Join(err, s.Forget(id))
		}
	}
	return count, err
}
