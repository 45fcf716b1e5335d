package session

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// keptVersion is the format of kept.json.
const keptVersion = 1

// Kept describes a sandbox that several processes use in turn: a kept or a
// detached one. It has a file of its own so that damage to the record cannot
// make a sweep take the sandbox for a leftover. It changes only under Share.
type Kept struct {
	Version int `json:"version"`
	// Tethered means that it goes when its first command ends.
	Tethered bool `json:"tethered,omitempty"`
	// Sleep is how it was hibernated, and Deadline when it stops by itself.
	Sleep    provider.HibernateMethod `json:"sleep,omitempty"`
	Deadline time.Time                `json:"deadline,omitzero"`

	// The rest is what later commands inherit. The values of Variables are inside.
	ImageID    string   `json:"imageId"`
	User       string   `json:"user"`
	Remote     bool     `json:"remote,omitempty"`
	Hosts      []string `json:"hosts,omitempty"`
	Workdir    string   `json:"workdir,omitempty"`
	Variables  []string `json:"variables,omitempty"`
	DefaultEnv []string `json:"defaultEnv,omitempty"`
	Budget     float64  `json:"budget,omitempty"`
	// ShowsSecrets means that it was not made for an agent, and has the whole checkout.
	ShowsSecrets bool   `json:"showsSecrets,omitempty"`
	Template     string `json:"template,omitempty"`
}

func (s Store) keptFile(id provider.ID) string { return filepath.Join(s.sessionDir(id), "kept.json") }

// ReadKept returns nil for a sandbox that only its owner looks after.
func (s Store) ReadKept(id provider.ID) (*Kept, error) {
	kept := &Kept{}
	switch err := readJSON(s.keptFile(id), kept, &kept.Version, keptVersion); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return kept, nil
}

// WriteKept stores what ReadKept returns.
func (s Store) WriteKept(id provider.ID, kept *Kept) error {
	if kept == nil {
		return os.RemoveAll(s.keptFile(id))
	}
	kept.Version = keptVersion
	content, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	return fsutil.WriteAtomic(s.keptFile(id), content, 0o600)
}

// IsKept reports whether a sandbox is to outlive its owner. In doubt it is.
func (s Store) IsKept(id provider.ID) bool {
	kept, err := s.ReadKept(id)
	return err != nil || (kept != nil && !kept.Tethered)
}

// Share waits for the turn to change a session's Kept, or its workspace. It
// fails with fs.ErrNotExist if the session has none, or has none any more.
func (s Store) Share(ctx context.Context, id provider.ID) (release func(), err error) {
	if _, err := os.Stat(s.keptFile(id)); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.sessionDir(id), "share.lock"))
	if _, err = lock.TryLockContext(ctx, 2*time.Millisecond); err == nil {
		_, err = os.Stat(s.keptFile(id))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

func (s Store) killFile(id provider.ID) string { return filepath.Join(s.sessionDir(id), "killed") }

// Condemn asks a session's owner to end it, and has its record go with it. A
// file does that on every system, and cannot reach a process that reused a pid.
func (s Store) Condemn(id provider.ID) error { return os.WriteFile(s.killFile(id), nil, 0o600) }

// Condemned reports whether Condemn was called.
func (s Store) Condemned(id provider.ID) bool { return fsutil.Exists(s.killFile(id)) }
