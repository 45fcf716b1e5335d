package session

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Exec describes a command that `sandbox exec --detach` started. It leaves out the arguments, which may hold secrets.
type Exec struct {
	Version   int       `json:"version"`
	Key       string    `json:"key"`
	PID       int       `json:"pid"`
	Program   string    `json:"program"`
	StartedAt time.Time `json:"startedAt"`
	End       *End      `json:"end,omitempty"`
	// Running is not stored. If it is false and End is nil, the process that ran the command was killed.
	Running bool `json:"-"`
}

// Execs is the journal of a session's detached commands. It is stored beside the log, and lasts as long as the log.
type Execs struct{ dir Dir }

// Execs returns the journal of the session's detached commands.
func (d Dir) Execs() Execs { return Execs{dir: d} }

func (e Execs) file() string { return e.dir.Log().file() + ".execs" }

// lockFile returns the file that the process which runs a command keeps locked.
func (e Execs) lockFile(key string) string { return e.dir.file("exec-" + filepath.Base(key) + ".lock") }

// Begin records that this process has started a detached command.
func (e Execs) Begin(program string) (*RunningExec, error) {
	exec := Exec{
		Version:   journalVersion,
		Key:       rand.Text(),
		PID:       os.Getpid(),
		Program:   program,
		StartedAt: time.Now().UTC(),
	}
	lock := flock.New(e.lockFile(exec.Key))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	journal, err := openJournal(e.file())
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if err := appendLine(journal, exec); err != nil {
		return nil, errors.Join(err, journal.Close(), lock.Close())
	}
	return &RunningExec{Exec: exec, journal: journal, lock: lock}, nil
}

// List returns the detached commands, oldest first.
func (e Execs) List() []Exec {
	// The locks are tested between two reads, so that a command which ends just now is not reported as killed.
	before := e.read()
	if len(before) == 0 {
		return nil
	}
	ended := map[string]bool{}
	for _, exec := range before {
		ended[exec.Key] = exec.End != nil || !isLockedExclusively(e.lockFile(exec.Key))
	}
	execs := e.read()
	for i, exec := range execs {
		execs[i].Running = exec.End == nil && !ended[exec.Key]
	}
	return execs
}

// read returns the last entry of each command, in the order that the commands started.
func (e Execs) read() []Exec {
	var execs []Exec
	position := map[string]int{}
	for _, exec := range readJournal[Exec](e.file()) {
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

// RunningExec is a detached command of this process whose end has yet to be recorded.
type RunningExec struct {
	Exec
	// journal stays open, so that recording an end after `sandbox kill` does not create the deleted file again.
	journal *os.File
	lock    *flock.Flock
}

// Finish records how the command ended.
func (e *RunningExec) Finish(end End) error {
	e.End = &end
	err := errors.Join(appendLine(e.journal, e.Exec), e.journal.Close(), e.lock.Close())
	_ = os.Remove(e.lock.Path()) // The file may have been deleted with the session.
	return err
}
