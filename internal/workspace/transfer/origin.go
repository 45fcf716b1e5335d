package transfer

import (
	"maps"
	"slices"

	"parallel-cc/internal/tunnel"
)

// setOrigins sets Change.Origin for each file that the sandbox already had, at the same path or at another.
func (c candidates) setOrigins(manifest Manifest) {
	// Moving or linking a file changes its stamp, so the file's old path is always among the candidates.
	oldPaths := map[uint64]string{}
	for name := range c {
		if entry := manifest[name]; entry != nil && !inDotGit(name) {
			oldPaths[inodeOf(entry.Stamp)] = name
		}
	}
	for name, change := range c {
		oldPath := oldPaths[inodeOf(change.Stamp)]
		switch {
		case change.isSameFileAs(manifest[name]):
			change.Origin = change.Path
		// Without a creation time, a move cannot be told from a new file that reuses an inode.
		case change.created != 0 && change.isSameFileAs(manifest[oldPath]):
			change.Origin = tunnel.Raw(oldPath)
		}
	}
}

// inodeOf returns the inode number in a guest's stamp, or 0 if the stamp is invalid.
func inodeOf(stamp string) uint64 {
	parsed, _ := tunnel.ParseStamp(stamp)
	return parsed.Inode
}

// isSameFileAs reports whether the new file is the file that a manifest entry, which may be nil, describes. It checks
// the creation time as well as the inode, because a new file often gets the inode of a file that was just deleted.
func (c Change) isSameFileAs(entry *Sent) bool {
	if entry == nil || entry.Kind != c.New.Kind {
		return false
	}
	before, hadStamp := tunnel.ParseStamp(entry.Stamp)
	now, hasStamp := tunnel.ParseStamp(c.Stamp)
	return hadStamp && hasStamp && before.Inode == now.Inode && c.created <= before.Changed
}

// setHardLinks chooses a primary path for each file that has several changed paths, and points Change.LinkTo of the
// other paths to it. A path that the file already had is preferred as the primary path.
func (c candidates) setHardLinks() {
	// All the paths of a file have the same stamp.
	primaryByStamp := map[string]*Change{}
	var files []*Change
	for _, name := range slices.Sorted(maps.Keys(c)) {
		change := c[name]
		if change.New.Kind != tunnel.Regular || inDotGit(name) {
			continue
		}
		files = append(files, change)
		primary := primaryByStamp[change.Stamp]
		if primary == nil || (change.editedInPlace() && !primary.editedInPlace()) {
			primaryByStamp[change.Stamp] = change
		}
	}
	for _, change := range files {
		if primary := primaryByStamp[change.Stamp]; primary != change && primary.New == change.New {
			change.LinkTo = primary.Path
		}
	}
}
