package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"parallel-cc/internal/provider"
)

// RecordVersion is the format of session.json, and of a record in the history.
const RecordVersion = 1

// Record describes a run. It leaves out the command's arguments and variables, which may hold secrets. Only the
// session's owner writes it.
type Record struct {
	Version   int              `json:"version"`
	ID        provider.ID      `json:"id"`
	Provider  string           `json:"provider"`
	Checkout  string           `json:"checkout"`
	PID       int              `json:"pid"`
	CreatedAt time.Time        `json:"createdAt"`
	Name      string           `json:"name,omitempty"`
	Labels    []provider.Label `json:"labels,omitempty"`
	// Program is the base name of the command's program.
	Program string `json:"program,omitempty"`
	// Prompt is the start of an agent's prompt.
	Prompt  string `json:"prompt,omitempty"`
	Image   string `json:"image,omitempty"`
	Network string `json:"network,omitempty"`
	// Mounts holds the paths in the sandbox at which the user asked for mounts.
	Mounts []string `json:"mounts,omitempty"`
	// Container is the name of the user's own container, if the run is in one.
	Container string `json:"container,omitempty"`
	Detached  bool   `json:"detached,omitempty"`
	// Tasks is the number of tasks, if this is the session of a batch. Such a session has no sandbox.
	Tasks int `json:"tasks,omitempty"`
	// WarmUntil is set for a warm sandbox that no run has claimed. It is when the sandbox stops waiting.
	WarmUntil time.Time `json:"spareUntil,omitzero"`
	// Logged means that the run has a log, and that its record moves to the history when it ends.
	Logged bool `json:"logged,omitempty"`
	// Sandbox is the provider's own name for the sandbox.
	Sandbox string `json:"sandbox,omitempty"`
	// Engine is the location of the sandbox, as provider.Locator gives it.
	Engine string `json:"engine,omitempty"`
	End    *End   `json:"end,omitempty"`

	// UniqueName means that Name was generated from an id, and need not be checked against other sessions.
	UniqueName bool `json:"-"`
	// Finished means that the session has been removed, and that only this record and perhaps a log remain.
	Finished bool `json:"-"`
	// OnlyPendingRefs means that nothing of the run remains except its pending refs.
	OnlyPendingRefs bool `json:"-"`
	// LoadErr is the reason that the record could not be read. If it is set, only ID is reliable.
	LoadErr error `json:"-"`
}

// IsBatch reports whether this is the session of a batch itself, and not of one of the batch's tasks.
func (r Record) IsBatch() bool { return r.Tasks > 0 }

// IsWarm reports whether this is the session of a warm sandbox that no run has claimed.
func (r Record) IsWarm() bool { return !r.WarmUntil.IsZero() }

func readRecord(file string, id provider.ID) Record {
	var record Record
	record.LoadErr = readVersioned(file, &record, &record.Version, RecordVersion)
	record.ID = id
	return record
}

// readVersioned decodes a JSON file into document, and checks the file's format. version must point to the field of
// document that holds the version.
func readVersioned[T any](file string, document *T, version *int, supported int) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", file, err)
	}
	err = json.Unmarshal(content, document)
	switch {
	case *version > supported: // A newer format may well fail to decode, so this is tested first.
		return fmt.Errorf("%s was written by a newer version of parallel-cc", file)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", file, err)
	case *version != supported:
		return fmt.Errorf("%s is damaged: it has no version", file)
	}
	return nil
}
