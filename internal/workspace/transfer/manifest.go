package transfer

import (
	"fmt"
	"io/fs"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Manifest records each file as it was when the host and a sandbox last agreed on it. The keys are slash-separated
// paths relative to the workspace.
type Manifest map[string]*Sent

// Sent is the record of one file in a Manifest.
type Sent struct {
	State
	// Stamp is the guest's tunnel.Stamp for the file, from before any command could change the file. While the stamp
	// stays the same, the file does not have to be downloaded.
	Stamp string `json:"stamp,omitempty"`
	// Host is the host's stamp for the file. While this stamp stays the same, the file does not have to be hashed.
	Host string `json:"host,omitempty"`
	// Modified is the file's modification time on the host, in Unix nanoseconds. Zero means unknown.
	Modified int64 `json:"modified,omitempty"`
}

// hostStamp returns a text that changes whenever a host file changes.
func hostStamp(file string, info fs.FileInfo) string {
	return fmt.Sprintf("%d %d", info.Size(), fsutil.Changed(file, info))
}

// manifestLine is the stored form of one file of a Manifest.
type manifestLine struct {
	Path tunnel.Raw `json:"path"`
	*Sent
}

// Save stores the manifest in a file.
func (m Manifest) Save(path string) error {
	return saveLines(path, func(yield func(manifestLine) bool) {
		for name, entry := range m {
			if !yield(manifestLine{tunnel.Raw(name), entry}) {
				return
			}
		}
	})
}

// LoadManifest reads a file that Manifest.Save wrote. With an error it returns the entries so far, in a Manifest that
// is never nil.
func LoadManifest(path string) (Manifest, error) {
	manifest := Manifest{}
	err := loadLines(path, func(line manifestLine) {
		if line.Sent != nil {
			manifest[string(line.Path)] = line.Sent
		}
	})
	return manifest, err
}

// Adopt records changes that the host has applied, and that both sides therefore have now.
func (m Manifest) Adopt(changes Changes) {
	for _, change := range changes {
		if !change.New.exists() {
			delete(m, change.name())
			continue
		}
		entry := &Sent{State: change.New, Stamp: change.Stamp}
		if !change.Modified.IsZero() {
			entry.Modified = change.Modified.UnixNano()
		}
		m[change.name()] = entry
	}
}
