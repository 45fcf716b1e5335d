package session

import (
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// A sandbox runs for longer than it can take commands from other processes: it
// must first be given its files, and at the end its work is collected. The owner
// marks those two phases with an empty file each, which needs no free block of the disk.

func (s Store) startingFile(id provider.ID) string {
	return filepath.Join(s.sessionDir(id), "starting")
}

func (s Store) endingFile(id provider.ID) string { return filepath.Join(s.sessionDir(id), "ending") }

func (s *Session) markStarting() error { return os.WriteFile(s.store.startingFile(s.ID), nil, 0o600) }

// MarkReady ends the phase that every session begins in.
func (s *Session) MarkReady() error { return os.RemoveAll(s.store.startingFile(s.ID)) }

// MarkEnding comes before the owner looks for other commands, and collects the work.
func (s *Session) MarkEnding() error { return os.WriteFile(s.store.endingFile(s.ID), nil, 0o600) }

// IsStarting reports whether the sandbox has not become ready. It never will if its owner is dead.
func (s Store) IsStarting(id provider.ID) bool {
	return fsutil.Exists(s.startingFile(id)) && !fsutil.Exists(s.keptFile(id))
}

// IsEnding reports whether the work of a command that starts now might not be collected.
func (s Store) IsEnding(id provider.ID) bool { return fsutil.Exists(s.endingFile(id)) }
