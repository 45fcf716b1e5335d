package session

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// The names of the files in a session's directory.
const (
	recordName     = "session.json"
	ownerLockName  = "lock"
	keptName       = "kept.json"
	keptLockName   = "share.lock"
	secretKeysName = "secrets.keys"
	workspaceName  = "workspace"

	// These three are empty marker files, so that creating them needs no free block on a full disk.
	startingName = "starting"
	endingName   = "ending"
	killName     = "killed"
)

// Dir gives access to the files of one session. Any process may use it without owning the session.
type Dir struct {
	id    provider.ID
	state StateDir
}

// ID returns the session's id.
func (d Dir) ID() provider.ID { return d.id }

// Path returns the session's directory, which is deleted when the session ends.
func (d Dir) Path() string { return filepath.Join(d.state.Sessions().path(), string(d.id)) }

func (d Dir) file(name string) string { return filepath.Join(d.Path(), name) }

// WorkspaceDir returns the directory that holds the workspace's record and private git directories.
func (d Dir) WorkspaceDir() string { return d.file(workspaceName) }

// SecretKeysFile returns the file that holds the keys of the secrets which are stored, encrypted, in the sandbox.
func (d Dir) SecretKeysFile() string { return d.file(secretKeysName) }

// ReadRecord returns the session's record. A failure is reported in Record.LoadErr.
func (d Dir) ReadRecord() Record { return readRecord(d.file(recordName), d.id) }

// Alive reports whether the owning process still holds the session's lock.
func (d Dir) Alive() bool {
	return d.id.Validate() == nil && isLockedExclusively(d.file(ownerLockName))
}

// IsStarting reports whether the sandbox has yet to receive its files. If the owner is dead, it never will.
func (d Dir) IsStarting() bool {
	return fsutil.Exists(d.file(startingName)) && !fsutil.Exists(d.file(keptName))
}

// IsEnding reports whether the owner has begun to collect the sandbox's changes. The changes of a command that starts
// after that might never be collected.
func (d Dir) IsEnding() bool { return fsutil.Exists(d.file(endingName)) }

// RequestKill asks the owner to end the session, and to leave no record or log. The request is a file and not a
// signal, because a file works on every operating system, and cannot reach a process that reused the owner's pid.
func (d Dir) RequestKill() error { return d.createMarker(killName) }

// KillRequested reports whether any process has called RequestKill.
func (d Dir) KillRequested() bool { return fsutil.Exists(d.file(killName)) }

func (d Dir) createMarker(name string) error { return os.WriteFile(d.file(name), nil, 0o600) }

// isLockedExclusively reports whether a process holds an exclusive lock on a file. It does not create the file.
func isLockedExclusively(file string) bool {
	lock := flock.New(file, flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	acquired, err := lock.TryRLock()
	return !acquired && err == nil
}

// isLocked reports whether a process holds any lock on a file. It does not create the file.
func isLocked(file string) bool {
	lock := flock.New(file, flock.SetFlag(os.O_RDWR))
	defer lock.Close()
	acquired, err := lock.TryLock()
	return !acquired && err == nil
}
