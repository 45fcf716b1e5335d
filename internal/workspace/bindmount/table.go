package bindmount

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

// Role says why a sandbox has a mount.
type Role string

const (
	// RoleShared shows the checkout, or a path that the user named.
	RoleShared Role = "shared"
	// RoleSupport provides git's objects, or keeps a directory above a protective mount from being renamed.
	RoleSupport Role = "support"
	// RoleProtective hides a host path, or makes it read-only.
	RoleProtective Role = "protective"
	// RoleWhileExists is RoleProtective for a path that the host deletes in everyday work: the .git file of a nested
	// worktree, or the empty directory of a submodule.
	RoleWhileExists Role = "while-exists"
	// RoleCover is a mirror of the workspace that lies over the checkout in one of the user's mounts, which would
	// otherwise show the checkout without its protective mounts.
	RoleCover Role = "cover"
)

// Entry is the stored form of one mount.
type Entry struct {
	// Source is a host path. It is empty for an overlay that is an empty directory.
	Source string `json:"source,omitempty"`
	// Target is the path in the sandbox.
	Target string `json:"target"`
	// Point is the host path underneath the mount. It is empty unless Target is inside another mount of a host path.
	Point string `json:"point,omitempty"`
	IsDir bool   `json:"isDir,omitempty"`
	Role  Role   `json:"role"`
	// Identity identifies the Point of a protective mount as it was when the sandbox last started.
	Identity fsutil.Identity `json:"identity,omitzero"`
	// Mirrors are further paths in the sandbox that have the same mount as Target.
	Mirrors []string `json:"mirrors,omitempty"`
}

func (e Entry) isProtective() bool { return e.Role == RoleProtective || e.Role == RoleWhileExists }

// Table lists the mounts that a sandbox was created with, shared mounts first.
type Table []Entry

// NewTable records the result of Layer, which starts with sharedCount shared mounts. The host paths in deletable get
// RoleWhileExists.
func NewTable(mounts []provider.Mount, sharedCount int, deletable []string) Table {
	byTarget := map[string]provider.Mount{}
	for _, m := range mounts {
		byTarget[m.Target] = m
	}
	var table Table
	for i, m := range mounts {
		entry := Entry{
			Source: m.Source,
			Target: m.Target,
			Point:  mountPoint(byTarget, m.Target),
			IsDir:  m.Source == "" || fsutil.IsDir(m.Source),
		}
		_, inPrivateDir := fsutil.Below(provider.PrivateDir, m.Target)
		switch {
		case i < sharedCount:
			entry.Role = RoleShared
		case inPrivateDir, entry.Point == "", m.Writable && m.Source == entry.Point:
			entry.Role = RoleSupport
		case slices.Contains(deletable, entry.Point):
			entry.Role = RoleWhileExists
		default:
			entry.Role = RoleProtective
		}
		table = append(table, entry)
	}
	table.UpdateIdentities()
	return table
}

// mountPoint returns the host path underneath the mount at target, or "" if there is none.
func mountPoint(byTarget map[string]provider.Mount, target string) string {
	parent, _ := enclosingMount(byTarget, target)
	if parent.Source == "" || parent.Target == "/" {
		return ""
	}
	name, _ := fsutil.Below(parent.Target, target)
	return filepath.Join(parent.Source, name)
}

// UpdateIdentities records the current identity of each protective mount's Point.
func (t Table) UpdateIdentities() {
	for i, e := range t {
		if e.Role == RoleProtective {
			t[i].Identity = fsutil.IdentityOf(e.Point)
		}
	}
}

// ReplacedPoint returns a protected host path that has been replaced or deleted since the sandbox last started, or "".
// It only serves to explain why a sandbox has stopped, and enforces nothing.
func (t Table) ReplacedPoint() string {
	for _, e := range t {
		if e.Identity == (fsutil.Identity{}) {
			continue
		}
		if !fsutil.Exists(e.Point) || e.Identity.Differs(fsutil.IdentityOf(e.Point)) {
			return e.Point
		}
	}
	return ""
}

// WithMirrors returns the table of a sandbox in which each of the mirrors repeats the workspace's mounts, in place of
// any other mounts that were planned there.
func (t Table) WithMirrors(mirrors []string) Table {
	var table Table
	for _, e := range t {
		if fsutil.BelowAny(mirrors, e.Target) {
			continue
		}
		e.Mirrors = provider.MirrorPaths(e.Target, mirrors)
		table = append(table, e)
	}
	for _, mirror := range mirrors {
		if point := table.sharedPoint(mirror); point != "" {
			table = append(table, Entry{Source: point, Target: mirror, Point: point, IsDir: true, Role: RoleCover})
		}
	}
	return table
}

// sharedPoint returns the host path that a shared mount above target has there, or "" if there is no such mount.
func (t Table) sharedPoint(target string) string {
	shared := map[string]provider.Mount{}
	for _, e := range t {
		if e.Role == RoleShared {
			shared[e.Target] = provider.Mount{Source: e.Source, Target: e.Target}
		}
	}
	return mountPoint(shared, target)
}

// Targets returns the target of every mount.
func (t Table) Targets() []string {
	var targets []string
	for _, e := range t {
		targets = append(targets, e.Target)
	}
	return targets
}

// Protective returns the protective mounts that the sandbox must have now, in the form that the guest checks. A mount
// whose host path has been deleted protects nothing, and is left out.
func (t Table) Protective() []tunnel.WatchedMount {
	var mounts []tunnel.WatchedMount
	for _, e := range t {
		isWatched := e.isProtective() || e.Role == RoleCover
		if !isWatched || !fsutil.Exists(e.Point) {
			continue
		}
		mayBeDeleted := e.Role == RoleWhileExists
		mounts = append(mounts, tunnel.WatchedMount{
			Path:         tunnel.Raw(e.Target),
			MayBeDeleted: mayBeDeleted,
			CaseVariants: t.caseVariants(e),
		})
		// A mirror is on the same file share as the workspace, so it needs no case variants of its own.
		for _, mirror := range e.Mirrors {
			mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(mirror), MayBeDeleted: mayBeDeleted})
		}
	}
	return mounts
}

// Protects reports whether a protective mount lies over a host path, or over a directory above that path.
func (t Table) Protects(file string) bool {
	return slices.ContainsFunc(t, func(e Entry) bool {
		_, within := fsutil.Within(e.Point, file)
		return e.isProtective() && within
	})
}

// ReplacesParentOf reports whether the sandbox sees something else in place of a directory above a host path.
func (t Table) ReplacesParentOf(file string) bool {
	return slices.ContainsFunc(t, func(e Entry) bool {
		_, within := fsutil.Within(e.Point, filepath.Dir(file))
		return e.Point != "" && e.Source != e.Point && within
	})
}

// caseVariants returns the target of a mount with each element in turn in another letter case. On a file share that
// ignores case, such a path would bypass the mount. Variants that name a different file on the host are left out.
func (t Table) caseVariants(e Entry) []tunnel.Raw {
	var variants []tunnel.Raw
	target := e.Target
	point := e.Point
	suffix := ""
	for target != "/" && !t.isSharedTarget(target) {
		element := path.Base(target)
		swapped := swapCase(element)
		if swapped != element && !isDifferentFile(point, filepath.Join(filepath.Dir(point), swapped)) {
			variants = append(variants, tunnel.Raw(path.Join(path.Dir(target), swapped, suffix)))
		}
		suffix = path.Join(element, suffix)
		target = path.Dir(target)
		point = filepath.Dir(point)
	}
	return variants
}

func (t Table) isSharedTarget(target string) bool {
	for _, e := range t {
		if e.Role != RoleShared {
			return false // The shared mounts come first.
		}
		if e.Target == target {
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

// isDifferentFile reports whether other exists and is not the same file as file.
func isDifferentFile(file, other string) bool {
	otherInfo, err := os.Lstat(other)
	if err != nil {
		return false
	}
	info, _ := os.Lstat(file)
	return !os.SameFile(info, otherInfo)
}
