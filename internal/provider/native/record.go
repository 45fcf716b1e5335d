//go:build linux && (amd64 || arm64)

package native

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// recordVersion is the version of the format of recordFile.
const recordVersion = 1

// record holds everything needed to start a sandbox and to clean up after it. It holds no secret.
type record struct {
	Version         int    `json:"version"`
	Owner           string `json:"owner"`
	Keep            bool   `json:"keep,omitempty"`
	WorkspaceVolume bool   `json:"ownWorkspace,omitempty"`
	// Args holds bubblewrap's arguments, except those that change from one start to the next.
	Args   []string `json:"args"`
	Limits limits   `json:"limits"`
	// Cgroups are the cgroups that the provider must create and remove.
	Cgroups []cgroup `json:"cgroups,omitempty"`
	// Scope means that systemd creates and removes the sandbox's only cgroup, so Cgroups is empty.
	Scope bool `json:"scope,omitempty"`
}

// mounts returns the sandbox's mounts, as Args gives them.
func (r record) mounts() []provider.Mount {
	var mounts []provider.Mount
	for _, l := range parseMounts(r.Args) {
		mounts = append(mounts, provider.Mount{Source: l.source, Target: l.target, Writable: l.option == writable})
	}
	return mounts
}

// hiddenPaths returns the paths in the sandbox that are hidden by emptyFile or by an empty directory.
func (r record) hiddenPaths(emptyFile string) []string {
	var targets []string
	for _, l := range parseMounts(r.Args) {
		if (l.option == tmpfs && l.target != shmDir) || l.source == emptyFile {
			targets = append(targets, l.target)
		}
	}
	return targets
}

// loadRecord returns provider.ErrNotFound if the directory has no record.
func (d sandboxDir) loadRecord() (record, error) {
	content, err := os.ReadFile(d.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("%w: %s", provider.ErrNotFound, filepath.Base(string(d)))
	}
	var r record
	if err != nil || json.Unmarshal(content, &r) != nil || r.Version != recordVersion {
		// The fields that could be read still let the caller list the sandbox and remove its cgroups.
		return r, fmt.Errorf("%s is damaged, or is from a newer parallel-cc", d.path(recordFile))
	}
	return r, nil
}

// saveRecord waits for the disk only if the sandbox has files that must survive a power failure.
func (d sandboxDir) saveRecord(r record) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.Keep || r.WorkspaceVolume {
		return fsutil.WriteAtomic(d.path(recordFile), content, 0o600)
	}
	return fsutil.WriteVolatile(d.path(recordFile), content, 0o600)
}
