package session

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/provider"
)

// Exec describes a command of `sandbox exec --detach`. Like a Record, it leaves out the arguments.
type Exec struct {
	Version   int       `json:"version"`
	Key       string    `json:"key"`
	PID       int       `json:"pid"`
	Program   string    `json:"program"`
	StartedAt time.Time `json:"startedAt"`
	End       *End      `json:"end,omitempty"`
	// Running is false with no End if the process that ran the command was killed.
	Running bool `json:"-"`
}

// execsFile is beside the log, and lasts as long as that does.
func (s Store) execsFile(id provider.ID) string { return s.logFile(id) + ".execs" }

func (s Store) execLock(id provider.ID, key string) string {
	return filepath.Join(s.sessionDir(id), "exec-"+filepath.Base(key)+".lock")
}

// RunningExec is an Exec whose end has yet to be recorded.
type RunningExec struct {
	Exec
	// journal stays open, so that an end after `sandbox kill` does not create the file again.
	journal *os.File
	lock    *flock.Flock
}

// BeginExec records that this process has started a detached command.
func (s Store) BeginExec(id provider.ID, program string) (*RunningExec, error) {
	exec := Exec{Version: journalVersion, Key: rand.Text(), PID: os.Getpid(), Program: program, StartedAt: time.Now().UTC()}
	lock := flock.New(s.execLock(id, exec.Key))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	journal, err := openJournal(s.execsFile(id))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := appendLine(journal, exec); err != nil {
		return nil, errors.Join(err, journal.Close(), lock.Close())
	}
	return &RunningExec{Exec: exec, journal: journal, lock: lock}, nil
}

// Finish records how the command ended.
func (e *RunningExec) Finish(end End) error {
	e.End = &end
	err := errors.Join(appendLine(e.journal, e.Exec), e.journal.Close(), e.lock.Close())
	_ = os.Remove(e.lock.Path()) // it may have gone with the session
	return err
}

// Execs returns a session's detached commands, oldest first.
func (s Store) Execs(id provider.ID) []Exec {
	// The locks are tried between two readings, so that a command which ends just now is not taken for killed.
	before := s.readExecs(id)
	if len(before) == 0 {
		return nil
	}
	ended := map[string]bool{}
	for _, exec := range before {
		ended[exec.Key] = exec.End != nil || !isLocked(s.execLock(id, exec.Key), (*flock.Flock).TryRLock)
	}
	execs := s.readExecs(id)
	for i, exec := range execs {
		execs[i].Running = exec.End == nil && !ended[exec.Key]
	}
	return execs
}

func (s Store) readExecs(id provider.ID) []Exec {
	var execs []Exec
	position := map[string]int{}
	for _, exec := range readJournal[Exec](s.execsFile(id)) {
		if exec.Version != journalVersion {
			continue
		}
		if i, seen := position[exec.Key]; seen {
			execs[i] = exec
			continue
		}
		position[exec.Key] = len(execs)
		execs = append(execs, exec)
	}
	return execs
}
