package session

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const pendingRefsSuffix = ".jsonl"

// PendingRef is a ref below refs/parallel-cc/. It holds commits of a run that could not be imported to their own ref.
type PendingRef struct {
	// CommonDir is the git directory that has the ref.
	CommonDir string `json:"commonDir"`
	// Repo is the path of the repository's work tree, relative to the checkout.
	Repo   string `json:"repo"`
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
	// Command is the shell command with which the user can take the commits.
	Command string `json:"command"`
}

// pendingRefsEntry is one line of the journal. It has a copy of the run's record, because a run is listed for as long
// as it has pending refs, and those outlast the session, the log and the history.
type pendingRefsEntry struct {
	Version int          `json:"version"`
	Record  Record       `json:"record"`
	Refs    []PendingRef `json:"refs"`
}

// PendingRefs is the journal of the pending refs that a run has created.
type PendingRefs struct{ dir Dir }

// PendingRefs returns the journal of the session's pending refs.
func (d Dir) PendingRefs() PendingRefs { return PendingRefs{dir: d} }

func pendingRefsDir(state StateDir) string { return state.join("parked") }

func (p PendingRefs) file() string {
	return filepath.Join(pendingRefsDir(p.dir.state), string(p.dir.id)+pendingRefsSuffix)
}

// Add records more pending refs of the run with this record.
func (p PendingRefs) Add(record Record, refs []PendingRef) error {
	return appendToJournal(p.file(), pendingRefsEntry{Version: journalVersion, Record: record, Refs: refs})
}

// List returns each recorded ref once. Only git knows which of them still exist and have not been merged.
func (p PendingRefs) List() []PendingRef {
	var refs []PendingRef
	for _, entry := range p.entries() {
		for _, ref := range entry.Refs {
			isSame := func(other PendingRef) bool { return other.CommonDir == ref.CommonDir && other.Ref == ref.Ref }
			if !slices.ContainsFunc(refs, isSame) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// IsExpired reports whether the last ref was recorded longer ago than Retention.
func (p PendingRefs) IsExpired() bool {
	info, err := os.Stat(p.file())
	return err == nil && time.Since(info.ModTime()) >= Retention
}

// Delete deletes the journal, and leaves the refs in git.
func (p PendingRefs) Delete() error { return os.RemoveAll(p.file()) }

func (p PendingRefs) entries() []pendingRefsEntry {
	entries := readJournal[pendingRefsEntry](p.file())
	return slices.DeleteFunc(entries, func(entry pendingRefsEntry) bool { return entry.Version != journalVersion })
}

// readRecord returns the record of a run of which only this journal remains.
func (p PendingRefs) readRecord() Record {
	entries := p.entries()
	if len(entries) == 0 {
		return Record{ID: p.dir.id, LoadErr: fs.ErrNotExist}
	}
	record := entries[len(entries)-1].Record
	record.ID = p.dir.id
	record.Finished = true
	record.OnlyPendingRefs = true
	return record
}
