package tunnel

import "strings"

// MountCheck asks the guest about the mounts that hide a host path or make it read-only.
//
// The guest watches each mount that it finds in place, for the rest of its life.
// If one disappears, it kills every process and ends the sandbox. No request can
// make it stop watching a mount, because the workload can send requests too.
type MountCheck struct {
	Mounts []WatchedMount `json:"mounts"`
}

// WatchedMount is one mount point inside the sandbox.
type WatchedMount struct {
	Path Raw `json:"path"`
	// MayBeDeleted means that the mount does not count as lost while nothing exists at Path.
	MayBeDeleted bool `json:"mayBeDeleted,omitempty"`
	// CaseVariants holds Path in other letter cases. On a case-insensitive share, one of them might bypass the mount.
	CaseVariants []Raw `json:"spellings,omitempty"`
}

// MountReport answers a MountCheck.
type MountReport struct {
	// Missing holds the indexes of the paths that are not mount points.
	Missing []int `json:"missing,omitempty"`
	// Bypass is a case variant that reaches the file underneath a mount. It is empty if there is none.
	Bypass Raw `json:"bypass,omitempty"`
}

// MountTable is the set of mount points in a /proc/PID/mountinfo.
type MountTable struct{ points map[string]bool }

// ParseMountTable reads the text of a mountinfo file, as proc_pid_mountinfo(5) describes it.
func ParseMountTable(mountinfo string) MountTable {
	const pointField = 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	table := MountTable{points: map[string]bool{}}
	for line := range strings.Lines(mountinfo) {
		fields := strings.Split(line, " ")
		if len(fields) > pointField {
			table.points[unescape.Replace(fields[pointField])] = true
		}
	}
	return table
}

// Has reports whether something is mounted at path, which must not contain symbolic links.
func (t MountTable) Has(path string) bool { return t.points[path] }
