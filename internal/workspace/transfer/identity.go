package transfer

import (
	"maps"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// traceOrigins sets the Origin of each change whose file the sandbox had before.
func traceOrigins(changed map[string]*Change, manifest Manifest) {
	// A file that is moved or linked gets a new stamp, so its old path is among the changed ones.
	byInode := map[uint64]string{}
	for name := range changed {
		if sent := manifest[name]; sent != nil && fsutil.GitPrefix(name) == "" {
			stamp, _ := tunnel.ParseStamp(sent.Stamp)
			byInode[stamp.Inode] = name
		}
	}
	for name, change := range changed {
		stamp, _ := tunnel.ParseStamp(change.Stamp)
		other := byInode[stamp.Inode]
		switch {
		case manifest[name].isSameFile(change):
			change.Origin = change.Path
		case change.created != 0 && manifest[other].isSameFile(change):
			change.Origin = tunnel.Raw(other)
		}
	}
}

// isSameFile also compares the time of creation, since a new file often gets the inode of one just deleted.
func (s *Sent) isSameFile(change *Change) bool {
	if s == nil || s.Kind != change.New.Kind {
		return false
	}
	before, hadStamp := tunnel.ParseStamp(s.Stamp)
	now, hasStamp := tunnel.ParseStamp(change.Stamp)
	return hadStamp && hasStamp && before.Inode == now.Inode && change.created <= before.Changed
}

// traceLinks sets LinkTo for all names of a file but one, which is a name that it had before if there is such.
func traceLinks(changed map[string]*Change) {
	first := map[string]*Change{}
	var files []*Change
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		change := changed[name]
		if change.New.Kind != tunnel.Regular || fsutil.GitPrefix(name) != "" {
			continue
		}
		files = append(files, change)
		if other := first[change.Stamp]; other == nil || (change.editedInPlace() && !other.editedInPlace()) {
			first[change.Stamp] = change
		}
	}
	for _, change := range files {
		if other := first[change.Stamp]; other != change && other.New == change.New {
			change.LinkTo = other.Path
		}
	}
}

func (c Change) editedInPlace() bool { return c.Origin == c.Path }
