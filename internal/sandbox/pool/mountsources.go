package pool

import (
	"os"
	"path/filepath"
	"runtime"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// MountSources remembers which host files a warm sandbox has mounted, or has mounted something over. A mount stays with
// a file and not with its path. So once such a file is replaced, the sandbox would show the old file, or would expose
// the new one.
type MountSources []mountSource

type mountSource struct {
	path string
	// info is nil if nothing was at the path.
	info os.FileInfo
	// open, unless it is nil, keeps a new file from getting this file's inode number.
	open *os.File
}

// OpenMountSources records the host files of the mounts. It skips those below sessionDir, which only this sandbox uses.
func OpenMountSources(mounts []provider.Mount, sessionDir string) MountSources {
	var sources MountSources
	for _, path := range hostPaths(mounts) {
		if _, inSession := fsutil.Within(sessionDir, path); !inSession {
			sources = append(sources, openMountSource(path))
		}
	}
	return sources
}

// hostPaths returns the source of each mount, and the host path underneath each mount that lies inside another.
func hostPaths(mounts []provider.Mount) []string {
	var paths []string
	for _, mount := range mounts {
		if mount.Source != "" {
			paths = append(paths, mount.Source)
		}
		for _, outer := range mounts {
			name, inside := fsutil.Below(outer.Target, mount.Target)
			if inside && name != "." && outer.Source != "" {
				paths = append(paths, filepath.Join(outer.Source, name))
			}
		}
	}
	return paths
}

func openMountSource(path string) mountSource {
	info, err := os.Lstat(path)
	if err != nil {
		return mountSource{path: path}
	}
	source := mountSource{path: path, info: info}
	if runtime.GOOS == "windows" {
		// Windows cannot delete an open file, so the file is not held open. Go reads a file's identity only when it
		// is first compared, and this call makes that happen now.
		os.SameFile(info, info)
		return source
	}
	if info.IsDir() || info.Mode().IsRegular() {
		source.open, _ = os.Open(path)
	}
	return source
}

// Replaced returns a path that no longer leads to the same file, or "" if there is none.
func (s MountSources) Replaced() string {
	for _, source := range s {
		current, _ := os.Lstat(source.path)
		stillMissing := current == nil && source.info == nil
		if !stillMissing && !os.SameFile(source.info, current) {
			return source.path
		}
	}
	return ""
}

// Close closes the files.
func (s MountSources) Close() {
	for _, source := range s {
		_ = source.open.Close()
	}
}
