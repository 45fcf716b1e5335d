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

// The versions of the format of recordFile. A sandbox with an image has the second, because a release that knows only
// the first would start it without its root.
const (
	hostToolsVersion = 1
	imageVersion     = 2
)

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
	// Cache is the value of provider.Spec.Cache.
	Cache string `json:"cache,omitempty"`
	// Image is nil for a sandbox of the host's tools.
	Image *imageRecord `json:"image,omitempty"`
}

// imageRecord holds what is needed to make an image the root of a sandbox.
type imageRecord struct {
	ID string `json:"id"`
	// HasLayer means that the sandbox has a writable layer. Otherwise the image is read-only.
	HasLayer    bool         `json:"layer,omitempty"`
	MountPoints []mountPoint `json:"mountPoints"`
}

// version returns the version that the record must have.
func (r record) version() int {
	if r.Image != nil {
		return imageVersion
	}
	return hostToolsVersion
}

func (r record) hasLayer() bool { return r.Image != nil && r.Image.HasLayer }

// mounts returns the sandbox's mounts, as Args gives them.
func (r record) mounts() []provider.Mount {
	var mounts []provider.Mount
	for _, l := range parseMounts(r.Args) {
		mounts = append(mounts, provider.Mount{Source: l.source, Target: l.target, Writable: l.option == writable})
	}
	return mounts
}

// loadRecord returns provider.ErrNotFound if the directory has no record.
func (d sandboxDir) loadRecord() (record, error) {
	content, err := os.ReadFile(d.path(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("%w: %s", provider.ErrNotFound, filepath.Base(string(d)))
	}
	var r record
	if err != nil || json.Unmarshal(content, &r) != nil || r.Version != r.version() {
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
