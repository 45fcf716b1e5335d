package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// RecordVersion is the format of session.json, and of a record in the history.
const RecordVersion = 1

// Record describes a run. It leaves out the command's arguments and variables,
// which may hold secrets. Only whoever holds the session writes it.
type Record struct {
	Version   int              `json:"version"`
	ID        provider.ID      `json:"id"`
	Provider  string           `json:"provider"`
	Checkout  string           `json:"checkout"`
	PID       int              `json:"pid"`
	CreatedAt time.Time        `json:"createdAt"`
	Name      string           `json:"name,omitempty"`
	Labels    []provider.Label `json:"labels,omitempty"`
	// Program is the command's base name, and Prompt the start of an agent's.
	Program string `json:"program,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	Image   string `json:"image,omitempty"`
	Network string `json:"network,omitempty"`
	// Mounts holds where the user's own are, inside.
	Mounts []string `json:"mounts,omitempty"`
	// Container is set for a run in one of the user's own.
	Container string `json:"container,omitempty"`
	Detached  bool   `json:"detached,omitempty"`
	// Tasks is set for the session of a batch, which has no sandbox.
	Tasks int `json:"tasks,omitempty"`
	// SpareUntil is set for a sandbox that waits, unused, for a run.
	SpareUntil time.Time `json:"spareUntil,omitzero"`
	// Logged means that the run has a log, and goes to the history at its end.
	Logged bool `json:"logged,omitempty"`
	// Sandbox is the back end's own name for it, and Engine says where that is.
	Sandbox string `json:"sandbox,omitempty"`
	Engine  string `json:"engine,omitempty"`
	End     *End   `json:"end,omitempty"`

	// OwnName means that Name is of our making, and cannot be in use.
	OwnName bool `json:"-"`
	// Finished is set for a record in the history.
	Finished bool `json:"-"`
	// OnlyParked means that nothing of the run remains but its parked refs.
	OnlyParked bool `json:"-"`
	// Damage is why it could not be read. Only the ID is then sure.
	Damage error `json:"-"`
}

func (s Store) recordFile(id provider.ID) string {
	return filepath.Join(s.sessionDir(id), "session.json")
}

// Read returns a session's record.
func (s Store) Read(id provider.ID) Record { return readRecord(s.recordFile(id), id) }

func readRecord(file string, id provider.ID) (record Record) {
	record.Damage = readJSON(file, &record, &record.Version, RecordVersion)
	record.ID = id
	return record
}

// readJSON fills document, of which version is a field.
func readJSON[T any](file string, document *T, version *int, known int) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil {
		err = json.Unmarshal(content, document)
	}
	switch {
	case *version > known:
		return fmt.Errorf("%s is from a newer parallel-cc", file)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", file, err)
	case *version != known:
		return fmt.Errorf("%s is damaged: it has no version", file)
	}
	return nil
}

// Save stores the record. That of a run which ends with its owner need not survive a power cut.
func (s *Session) Save() error {
	write := fsutil.WriteVolatile
	if s.Logged {
		write = fsutil.WriteAtomic
	}
	content, err := json.Marshal(s.Record)
	if err == nil {
		err = write(s.store.recordFile(s.ID), content, 0o600)
	}
	if err != nil {
		return fmt.Errorf("record the session: %w", err)
	}
	return nil
}
