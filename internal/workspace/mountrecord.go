package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// MountRecord is a mount that the sandbox was made with. It is stored, so that a
// later command can check that the mount is still in place.
type MountRecord struct {
	// Source is on the host, and is empty for a cover that is an empty directory.
	Source string `json:"source,omitempty"`
	Target string `json:"target"`
	// Point is the host path that the mount lies over, if Target is inside another mount of a host path.
	Point string    `json:"point,omitempty"`
	IsDir bool      `json:"isDir,omitempty"`
	Role  MountRole `json:"role"`
	// Identity is that of a protective mount's Point when the sandbox last started.
	Identity fsutil.Identity `json:"identity,omitzero"`
}

// MountRole says why a sandbox has a mount.
type MountRole string

const (
	// roleShared shows the checkout, or a path that the user has named.
	roleShared MountRole = "shared"
	// roleSupport is for git's objects, and for the directories above a protective mount.
	roleSupport MountRole = "support"
	// roleProtective hides its Point, or makes it read-only.
	roleProtective MountRole = "protective"
	// roleWhileExists protects what the host deletes in everyday work: the .git file
	// of a nested worktree, or the empty directory of a submodule.
	roleWhileExists MountRole = "while-exists"
)

func (m MountRecord) protects() bool { return m.Role == roleProtective || m.Role == roleWhileExists }

// recordMounts notes all the mounts, of which the first few are the shared ones.
func (w *Workspace) recordMounts(all []provider.Mount, shared int) {
	byTarget := map[string]provider.Mount{}
	for _, m := range all {
		byTarget[m.Target] = m
	}
	deletable := w.deletablePoints()
	w.MountRecords = nil
	for i, m := range all {
		record := MountRecord{Source: m.Source, Target: m.Target, Point: mountPoint(m, byTarget), IsDir: m.Source == "" || fsutil.IsDir(m.Source)}
		_, isPrivate := fsutil.Below(provider.PrivateDir, m.Target)
		switch {
		case i < shared:
			record.Role = roleShared
		case isPrivate, record.Point == "", m.Writable && m.Source == record.Point:
			record.Role = roleSupport
		case slices.Contains(deletable, record.Point):
			record.Role = roleWhileExists
		default:
			record.Role = roleProtective
		}
		w.MountRecords = append(w.MountRecords, record)
	}
	w.identifyMountPoints()
}

func (w *Workspace) identifyMountPoints() {
	for i, m := range w.MountRecords {
		if m.Role == roleProtective {
			w.MountRecords[i].Identity = fsutil.IdentityOf(m.Point)
		}
	}
}

// ReplacedMountPoint returns a protected host path that has been replaced or deleted since
// the sandbox last started, or "". It explains why a sandbox has stopped, and enforces nothing.
func (w *Workspace) ReplacedMountPoint() string {
	for _, m := range w.MountRecords {
		if m.Identity != (fsutil.Identity{}) && (!fsutil.Exists(m.Point) || m.Identity.Differs(fsutil.IdentityOf(m.Point))) {
			return m.Point
		}
	}
	return ""
}

// mountPoint returns the host path under a mount, or "" if there is none.
func mountPoint(m provider.Mount, byTarget map[string]provider.Mount) string {
	for dir := path.Dir(m.Target); dir != "/"; dir = path.Dir(dir) {
		parent, isMount := byTarget[dir]
		if !isMount {
			continue
		}
		if parent.Source == "" {
			return ""
		}
		name, _ := fsutil.Below(dir, m.Target)
		return filepath.Join(parent.Source, name)
	}
	return ""
}

func (w *Workspace) deletablePoints() (points []string) {
	for _, repo := range w.Repos {
		for _, pointer := range repo.Worktrees() {
			if filepath.Dir(pointer) != repo.Top() {
				points = append(points, pointer)
			}
		}
	}
	for _, link := range w.vacant {
		points = append(points, w.hostPath(link))
	}
	return points
}

// inferMountRecords completes a record that was stored without them. Only the
// mounts over git directories and guards can be told from the rest of it.
func (w *Workspace) inferMountRecords() {
	if w.Copy || w.MountRecords != nil {
		return
	}
	w.MountRecords = []MountRecord{{Source: w.Checkout, Target: provider.WorkspaceDir, IsDir: true, Role: roleShared}}
	for _, file := range w.frozen() {
		name, inside := fsutil.Within(w.Checkout, file)
		wasAbsent := slices.ContainsFunc(w.Guards, func(g Guard) bool { return g.Path == name && g.Fingerprint == "" })
		if inside && !wasAbsent {
			w.MountRecords = append(w.MountRecords, MountRecord{Source: file, Target: path.Join(provider.WorkspaceDir, name), Point: file, IsDir: fsutil.IsDir(file), Role: roleProtective})
		}
	}
}

// ProtectiveMounts returns the mounts that the sandbox must have now. One whose
// host path has been deleted protects nothing, and is left out.
func (w *Workspace) ProtectiveMounts() (mounts []tunnel.WatchedMount) {
	for _, m := range w.MountRecords {
		if m.protects() && fsutil.Exists(m.Point) {
			mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(m.Target), MayBeDeleted: m.Role == roleWhileExists, Spellings: w.spellingsOf(m)})
		}
	}
	return mounts
}

// isProtected reports whether a protective mount lies over a host path, or over a directory above it.
func (w *Workspace) isProtected(file string) bool {
	return slices.ContainsFunc(w.MountRecords, func(m MountRecord) bool {
		_, within := fsutil.Within(m.Point, file)
		return m.protects() && within
	})
}

// spellingsOf returns a mount's target with each of its elements in turn in another
// letter case. It leaves out the names under which the host has a different file.
func (w *Workspace) spellingsOf(m MountRecord) (spellings []tunnel.Raw) {
	target, point, rest := m.Target, m.Point, ""
	for target != "/" && !w.isSharedTarget(target) {
		respelled := swapCase(path.Base(target))
		if respelled != path.Base(target) && !isAnotherFile(point, filepath.Join(filepath.Dir(point), respelled)) {
			spellings = append(spellings, tunnel.Raw(path.Join(path.Dir(target), respelled, rest)))
		}
		rest = path.Join(path.Base(target), rest)
		target, point = path.Dir(target), filepath.Dir(point)
	}
	return spellings
}

func (w *Workspace) isSharedTarget(target string) bool {
	for _, m := range w.MountRecords {
		if m.Role != roleShared {
			return false // the shared ones come first
		}
		if m.Target == target {
			return true
		}
	}
	return false
}

func swapCase(name string) string {
	if upper := strings.ToUpper(name); upper != name {
		return upper
	}
	return strings.ToLower(name)
}

func isAnotherFile(file, other string) bool {
	otherInfo, err := os.Lstat(other)
	if err != nil {
		return false
	}
	info, _ := os.Lstat(file)
	return !os.SameFile(info, otherInfo)
}
