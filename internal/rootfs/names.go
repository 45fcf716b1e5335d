//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
)

// nameRecord says which image a name last stood for. The name may also be an engine's id for the image.
type nameRecord struct {
	Version int           `json:"version"`
	Name    string        `json:"name"`
	ID      digest.Digest `json:"id"`
	// EngineID is the image that the engine had under the name at that time, if any.
	EngineID digest.Digest `json:"engineId,omitempty"`
}

func (s Store) namePath(name string) string {
	return filepath.Join(s.namesDir(), digest.FromString(name).Encoded()+".json")
}

// readName returns the record of a name. One that cannot be used counts as missing, so that it is written again.
func (s Store) readName(name string) (nameRecord, bool) { return readNameFile(s.namePath(name)) }

func readNameFile(path string) (nameRecord, bool) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nameRecord{}, false
	}
	var record nameRecord
	if err := json.Unmarshal(content, &record); err != nil {
		return nameRecord{}, false
	}
	return record, record.Version == formatVersion && record.ID.Validate() == nil
}

// setName stores a record, unless it says nothing new. The caller must have the record's image open.
func (s Store) setName(ctx context.Context, record nameRecord) error {
	if record.Name == record.ID.String() {
		return nil
	}
	last, ok := s.readName(record.Name)
	if ok && last.ID == record.ID && (record.EngineID == "" || record.EngineID == last.EngineID) {
		return nil
	}
	record.Version = formatVersion
	content, err := json.Marshal(record)
	if err != nil {
		return err
	}
	unlock, err := s.lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return fsutil.WriteAtomic(s.namePath(record.Name), content, 0o600)
}

// lockNames keeps removeUnusedNames from deleting a record that is rewritten after it has been read.
func (s Store) lockNames(ctx context.Context) (unlock func(), err error) {
	return fsutil.Lock(ctx, filepath.Join(s.namesDir(), lockName))
}

func (s Store) readNames() []nameRecord {
	files, _ := os.ReadDir(s.namesDir())
	var records []nameRecord
	for _, file := range files {
		if record, ok := readNameFile(filepath.Join(s.namesDir(), file.Name())); ok {
			records = append(records, record)
		}
	}
	return records
}

// namesByID returns the names of each image in sorted order, without the ids that engines have for it.
func (s Store) namesByID() map[digest.Digest][]string {
	names := map[digest.Digest][]string{}
	for _, record := range s.readNames() {
		if _, isID := parseID(record.Name); !isID {
			names[record.ID] = append(names[record.ID], record.Name)
			slices.Sort(names[record.ID])
		}
	}
	return names
}

// removeUnusedNames deletes the records whose image is gone.
func (s Store) removeUnusedNames(ctx context.Context) error {
	unlock, err := s.lockNames(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	fsutil.RemoveAbandoned(s.namesDir(), ".")
	for _, record := range s.readNames() {
		if fsutil.Exists(s.imageDir(record.ID)) {
			continue
		}
		if err := os.RemoveAll(s.namePath(record.Name)); err != nil {
			return err
		}
	}
	return nil
}
