package session

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// keptVersion is the format of kept.json.
const keptVersion = 1

// Kept describes a shared sandbox, which is one that several processes may use: a kept or a detached one. It is stored
// apart from the Record, so that a damaged record cannot make a sweep remove the sandbox as a leftover. A process must
// hold the lock of Dir.LockKept to change it.
type Kept struct {
	Version int `json:"version"`
	// AutoRemove means that the sandbox is removed when its first command ends.
	AutoRemove bool `json:"tethered,omitempty"`
	// Hibernation is how the sandbox was hibernated. It is empty if the sandbox is not hibernated.
	Hibernation provider.HibernateMethod `json:"sleep,omitempty"`
	// Deadline, unless it is zero, is when the sandbox stops by itself.
	Deadline time.Time `json:"deadline,omitzero"`

	// Restart is nil unless `sandbox restart` has a command to run.
	Restart *Restart `json:"restart,omitempty"`
	// Ports are the ports that a restart forwards again.
	Ports []forward.Rule `json:"ports,omitempty"`

	// Later commands inherit the remaining fields.

	ImageID string   `json:"imageId"`
	User    string   `json:"user"`
	Remote  bool     `json:"remote,omitempty"`
	Hosts   []string `json:"hosts,omitempty"`
	Workdir string   `json:"workdir,omitempty"`
	// Variables holds only names. The values, which may be secret, are stored inside the sandbox.
	Variables  []string `json:"variables,omitempty"`
	DefaultEnv []string `json:"defaultEnv,omitempty"`
	Budget     float64  `json:"budget,omitempty"`
	// ShowsSecrets means that the sandbox was not created for an agent, and can read the checkout's secret files.
	ShowsSecrets bool   `json:"showsSecrets,omitempty"`
	Template     string `json:"template,omitempty"`
}

// Restart refers to the command that `sandbox restart` runs. The command's arguments and variables may be secret, so
// they are stored inside the sandbox, and are encrypted so that nothing there can read or change them.
type Restart struct {
	Key []byte `json:"key"`
	// IsFirst means that the command is the sandbox's first, which no later command replaces.
	IsFirst bool `json:"first,omitempty"`
}

// ReadKept returns the description of a shared sandbox. It returns nil if the sandbox is not shared.
func (d Dir) ReadKept() (*Kept, error) {
	kept := &Kept{}
	err := readVersioned(d.file(keptName), kept, &kept.Version, keptVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return kept, nil
}

// WriteKept stores the description of a shared sandbox.
func (d Dir) WriteKept(kept *Kept) error {
	kept.Version = keptVersion
	content, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return fsutil.WriteAtomic(d.file(keptName), content, 0o600)
}

// RemoveKept makes the sandbox one that only its owner may change.
func (d Dir) RemoveKept() error { return os.RemoveAll(d.file(keptName)) }

// IsKept reports whether the sandbox is meant to outlive its owner. If kept.json is damaged the answer is yes, so that
// the sandbox is not removed by mistake.
func (d Dir) IsKept() bool {
	kept, err := d.ReadKept()
	return err != nil || (kept != nil && !kept.AutoRemove)
}

// StaysKept reports whether the sandbox is kept, and nobody has asked to kill it.
func (d Dir) StaysKept() bool { return d.IsKept() && !d.KillRequested() }

// LockKept waits for the exclusive right to change a shared sandbox's Kept or its workspace record. It fails with
// fs.ErrNotExist if the sandbox is not shared, or stops being shared during the wait.
func (d Dir) LockKept(ctx context.Context) (unlock func(), err error) {
	const interval = 2 * time.Millisecond
	if _, err := os.Stat(d.file(keptName)); err != nil {
		return nil, err
	}
	lock := flock.New(d.file(keptLockName))
	unlock = func() { _ = lock.Close() }
	if _, err := lock.TryLockContext(ctx, interval); err != nil {
		unlock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	if _, err := os.Stat(d.file(keptName)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// restartLockName is the file that `sandbox restart` locks while it stops and starts the sandbox.
const restartLockName = "restart.lock"

// TryLockRestart takes the exclusive right to restart the sandbox, or fails with ErrBusy.
func (d Dir) TryLockRestart() (unlock func(), err error) {
	lock := flock.New(d.file(restartLockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrBusy
	}
	return func() { _ = lock.Close() }, nil
}

// IsRestarting reports whether a process holds the lock of TryLockRestart.
func (d Dir) IsRestarting() bool { return isLockedExclusively(d.file(restartLockName)) }
