package session

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/provider"
)

// ParkedRef holds commits of a run that could not go where the sandbox had put them.
type ParkedRef struct {
	// CommonDir is the git directory that has the ref, and Repo its work tree within the checkout.
	CommonDir string `json:"commonDir"`
	Repo      string `json:"repo"`
	Ref       string `json:"ref"`
	Reason    string `json:"reason"`
	// Command takes the work from there.
	Command string `json:"command"`
}

// parkedEntry has a copy of the run's record, because the refs outlast the
// session, the log and the history, and the run is listed while they are pending.
type parkedEntry struct {
	Version int         `json:"version"`
	Record  Record      `json:"record"`
	Refs    []ParkedRef `json:"refs"`
}

const parkedSuffix = ".jsonl"

func (s Store) parkedDir() string { return filepath.Join(s.Dir, "parked") }

func (s Store) parkedFile(id provider.ID) string {
	return filepath.Join(s.parkedDir(), string(id)+parkedSuffix)
}

// NoteParked adds to a run's parked refs.
func (s Store) NoteParked(record Record, refs []ParkedRef) error {
	return appendToJournal(s.parkedFile(record.ID), parkedEntry{Version: journalVersion, Record: record, Refs: refs})
}

func (s Store) parkedEntries(id provider.ID) []parkedEntry {
	entries := readJournal[parkedEntry](s.parkedFile(id))
	return slices.DeleteFunc(entries, func(entry parkedEntry) bool { return entry.Version != journalVersion })
}

// Parked returns the refs that were noted for a run. Only git knows which of them are still pending.
func (s Store) Parked(id provider.ID) []ParkedRef {
	var refs []ParkedRef
	for _, entry := range s.parkedEntries(id) {
		for _, ref := range entry.Refs {
			noted := func(other ParkedRef) bool { return other.CommonDir == ref.CommonDir && other.Ref == ref.Ref }
			if !slices.ContainsFunc(refs, noted) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// ParkedLongAgo reports whether a run's last parked ref is older than the history is kept.
func (s Store) ParkedLongAgo(id provider.ID) bool {
	info, err := os.Stat(s.parkedFile(id))
	return err == nil && time.Since(info.ModTime()) >= Retention
}

// ForgetParked drops the note of a run's parked refs, and leaves the refs.
func (s Store) ForgetParked(id provider.ID) error { return os.RemoveAll(s.parkedFile(id)) }

// readParkedOnly returns the record of a run of which nothing else remains.
func (s Store) readParkedOnly(id provider.ID) Record {
	entries := s.parkedEntries(id)
	if len(entries) == 0 {
		return Record{ID: id, Damage: fs.ErrNotExist}
	}
	record := entries[len(entries)-1].Record
	record.ID = id
	record.Finished = true
	record.OnlyParked = true
	return record
}
