package session

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// Retention is how long the record and the log of a finished run are kept.
const Retention = 30 * 24 * time.Hour

// History holds the records of the finished runs that have a log. A record's modification time is when its run ended.
type History struct{ state StateDir }

func (h History) path() string { return h.state.join("history") }

func (h History) file(id provider.ID) string { return filepath.Join(h.path(), string(id)+".json") }

func (h History) ids() ([]provider.ID, error) { return listIDs(h.path(), ".json") }

func (h History) read(id provider.ID) Record {
	record := readRecord(h.file(id), id)
	record.Finished = true
	return record
}

// add moves a session's record into the history.
func (h History) add(dir Dir) error {
	if fsutil.Exists(h.file(dir.id)) {
		return nil // An earlier attempt to remove the session has moved it.
	}
	if err := os.MkdirAll(h.path(), 0o700); err != nil {
		return err
	}
	record := dir.file(recordName)
	now := time.Now()
	if err := os.Chtimes(record, now, now); err != nil {
		return err
	}
	return os.Rename(record, h.file(dir.id))
}

// Delete deletes a run's log, its journal of detached commands, and its record in the history.
func (h History) Delete(id provider.ID) error {
	dir := h.state.Session(id)
	log := dir.Log()
	var errs []error
	for _, file := range []string{log.olderFile(), log.file(), log.lockFile(), dir.Execs().file(), h.file(id)} {
		errs = append(errs, os.RemoveAll(file))
	}
	return errors.Join(errs...)
}

// Expire deletes the runs that finished at least age ago, and returns how many there were.
func (h History) Expire(age time.Duration) (int, error) {
	ids, err := h.ids()
	if err != nil {
		return 0, err
	}
	count := 0
	var errs []error
	for _, id := range ids {
		info, err := os.Stat(h.file(id))
		if err != nil || time.Since(info.ModTime()) < age {
			continue
		}
		count++
		errs = append(errs, h.Delete(id))
	}
	return count, errors.Join(errs...)
}
