// Package hostcontainer recognises that the host is itself a container, as a CI job often is.
package hostcontainer

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Container is the container in which this process runs.
type Container struct {
	// ID is the engine's id for the container.
	ID     string
	mounts tunnel.MountTable
}

// Find returns the container in which this process runs, and reports whether there is one. It reads files below root,
// which only tests change from "/". Outside a container it only looks for three files.
func Find(root string) (Container, bool) {
	if !hasMarker(root) {
		return Container{}, false
	}
	mountinfo, err := os.ReadFile(filepath.Join(root, "proc/self/mountinfo"))
	if err != nil {
		return Container{}, false
	}
	id := findID(string(mountinfo))
	if id == "" {
		return Container{}, false
	}
	return Container{ID: id, mounts: tunnel.ParseMountTable(string(mountinfo))}, true
}

// hasMarker looks for the files that Docker, Podman and Kubernetes put into a container.
func hasMarker(root string) bool {
	for _, marker := range []string{".dockerenv", "run/.containerenv", "var/run/secrets/kubernetes.io"} {
		if fsutil.Exists(filepath.Join(root, marker)) {
			return true
		}
	}
	return false
}

// findID reads the id from the source of /etc/hostname, which engines mount from a directory that is named after the
// container. The host name itself can be set freely, and under cgroup v2 the cgroup's name is not visible.
func findID(mountinfo string) string {
	const sourceField, pointField = 3, 4
	for line := range strings.Lines(mountinfo) {
		fields := strings.Split(line, " ")
		if len(fields) <= pointField || fields[pointField] != "/etc/hostname" {
			continue
		}
		source := regexp.MustCompile(`/([0-9a-f]{64})/(userdata/)?hostname$`)
		if match := source.FindStringSubmatch(fields[sourceField]); match != nil {
			return match[1]
		}
	}
	return ""
}

// MountPointOf returns the innermost mount point at or above a resolved path in the container.
func (c Container) MountPointOf(file string) string {
	for file != filepath.Dir(file) && !c.mounts.Has(file) {
		file = filepath.Dir(file)
	}
	return file
}
