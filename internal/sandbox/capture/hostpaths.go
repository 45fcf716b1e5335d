package capture

import (
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/workspace"
)

// hostLocations returns the paths that a sandbox has only because the host has them: the checkout's own, and the mounts
// at their host paths. work may be nil.
func hostLocations(work *workspace.Record) []string {
	if work == nil {
		return nil
	}
	locations := slices.Clone(work.Sandbox.HostPathMounts)
	for _, p := range work.HostPaths() {
		locations = append(locations, p.Path)
	}
	return locations
}

// withoutLocations removes the locations from the paths that a sandbox has written, with the directories that were
// created only to hold them. An image must not have the paths of the machine that it was captured on.
func withoutLocations(written, locations []string) []string {
	isInLocation := func(name string) bool { return fsutil.BelowAny(locations, name) }
	written = slices.DeleteFunc(slices.Clone(written), isInLocation)
	others := slices.DeleteFunc(slices.Clone(written), func(name string) bool { return containsAny(name, locations) })
	return slices.DeleteFunc(written, func(name string) bool {
		return containsAny(name, locations) && !containsAny(name, others)
	})
}

func containsAny(dir string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, below := fsutil.Below(dir, name)
		return below
	})
}

// sandboxPath returns the absolute form of a path that the user gave, with /workspace for the checkout's host path.
func (c capturer) sandboxPath(name string) string {
	return provider.WorkspacePath(files.SandboxPath(name), c.work.HostPaths())
}
