// Package bindmount arranges the bind mounts of a sandbox, and records them so that they can be checked later.
//
// A shared mount shows the checkout or a path that the user named. An overlay is mounted on top of a shared mount, to
// hide a path, make it read-only or replace it. An overlay without a source is an empty directory.
package bindmount

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Layer returns the shared mounts followed by the overlays. If two mounts have the same target, the first wins.
// Overlays inside a hidden directory are dropped.
//
// Each writable directory between an overlay and the mount below it is also mounted onto itself, because a mount point
// cannot be renamed. Otherwise the sandbox could move such a directory away, and create its own file at the overlay's
// path.
func Layer(shared, overlays []provider.Mount) []provider.Mount {
	byTarget := map[string]provider.Mount{}
	var unique []provider.Mount
	for _, m := range slices.Concat(shared, overlays) {
		if _, taken := byTarget[m.Target]; !taken {
			byTarget[m.Target] = m
			unique = append(unique, m)
		}
	}
	layered := slices.Clone(unique[:len(shared)])
	for _, overlay := range unique[len(shared):] {
		parent, between := enclosingMount(byTarget, overlay.Target)
		if parent.Target != "" && parent.Source == "" {
			// The overlay counts as hidden from now on, so that any overlay inside it is dropped too.
			byTarget[overlay.Target] = provider.Mount{Target: overlay.Target}
			continue
		}
		if parent.Writable {
			for _, dir := range slices.Backward(between) {
				name, _ := fsutil.Below(parent.Target, dir)
				byTarget[dir] = provider.Mount{Source: filepath.Join(parent.Source, name), Target: dir, Writable: true}
				layered = append(layered, byTarget[dir])
			}
		}
		layered = append(layered, overlay)
	}
	return layered
}

// enclosingMount returns the closest mount above target, or the zero Mount if there is none. It also returns the
// directories between the two, innermost first.
func enclosingMount(byTarget map[string]provider.Mount, target string) (provider.Mount, []string) {
	var between []string
	dir := path.Dir(target)
	for dir != "/" && byTarget[dir].Target == "" {
		between = append(between, dir)
		dir = path.Dir(dir)
	}
	return byTarget[dir], between
}

// CheckTarget refuses mounts[i] if its target conflicts with another mount, or if the engine would have to create the
// mount point in a host directory, where root would own it.
func CheckTarget(mounts []provider.Mount, i int) error {
	const remedy = "choose another destination"
	m := mounts[i]
	for _, reserved := range []string{provider.PrivateDir, "/proc", "/sys"} {
		if _, below := fsutil.Below(reserved, m.Target); below {
			return hint.New(m.Target+" is reserved", remedy)
		}
	}
	var parent provider.Mount
	for j, other := range mounts {
		_, below := fsutil.Below(other.Target, m.Target)
		if below && j != i && len(other.Target) > len(parent.Target) {
			parent = other
		}
	}
	relative, _ := fsutil.Below(parent.Target, m.Target)
	point := filepath.Join(parent.Source, relative)
	inGitDir := parent.Target == provider.WorkspaceDir && fsutil.GitPrefix(relative) != ""
	switch {
	case m.Target == parent.Target || m.Target == provider.HomeDir || inGitDir:
		return hint.New("something else is already mounted at "+m.Target, remedy)
	case parent.Target == "":
		return nil
	case !fsutil.Exists(point):
		return hint.New(
			fmt.Sprintf("%s does not exist, and mounting at %s would create it with root as its owner",
				point, m.Target),
			"create it first, or choose a destination outside "+parent.Target)
	case fsutil.IsDir(point) != fsutil.IsDir(m.Source):
		return hint.New(fmt.Sprintf("cannot mount %s over %s: one is a directory and the other is not",
			m.Source, point), remedy)
	}
	return nil
}
