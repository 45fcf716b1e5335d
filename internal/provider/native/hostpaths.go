//go:build linux && (amd64 || arm64)

package native

import (
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// hostPathPlan says how a sandbox gets the paths of provider.Spec.HostPaths, apart from the layers of its view.
type hostPathPlan struct {
	provider.HostPathResult
	// links lie in the sandbox's own directories, and are created from the host.
	links []hostLink
}

// hostLink is a symbolic link to create at a host path, which leads to a path of the sandbox.
type hostLink struct{ file, target string }

// addHostPaths makes the checkout's host paths lead to the workspace. The view must be complete otherwise, because a
// mirror repeats the layers that hide files. image is empty for a sandbox of the host's tools.
func addHostPaths(v *view, spec provider.Spec, dir sandboxDir, image imageTree) (hostPathPlan, error) {
	var plan hostPathPlan
	for _, p := range spec.HostPaths {
		if err := plan.add(v, spec, p, dir, image); err != nil {
			return hostPathPlan{}, err
		}
	}
	return plan, nil
}

func (h *hostPathPlan) add(v *view, spec provider.Spec, p provider.HostPath, dir sandboxDir, image imageTree) error {
	inMount, reason := spec.CheckHostPath(p)
	if reason != "" {
		return h.Skip(p, reason)
	}
	parent := v.layerAt(p.Path)
	var existsInImage bool
	switch {
	case image == "" && coversSystemDir(p.Path):
		reason = "it would cover one of the host's system directories"
	case image != "" && parent == layer{}:
		reason, existsInImage = image.inspectHostPath(p.Path)
	}
	if reason != "" {
		return h.Skip(p, reason)
	}
	isOwnDir := slices.Contains([]string{dir.path(homeDir), dir.path(tmpDir), dir.path(varTmpDir)}, parent.source)
	isFree := !p.Required && !inMount && !existsInImage && !v.hasLayerIn(p.Path)
	switch {
	case isFree && (parent == layer{} || parent.option == tmpfs):
		v.add(layer{option: symlink, source: spec.AsLink(p).Target, target: p.Path})
	case isFree && isOwnDir:
		h.addLink(parent, spec.AsLink(p))
	case image == "" && p.Path != p.Source && !inMount:
		// The path lies in a system directory, where the sandbox sees the host's own link.
	case !p.CanMirror():
		return h.Skip(p, "a link cannot be created there")
	default:
		v.mirror(p.Path)
		h.Mirrors = append(h.Mirrors, p.Path)
	}
	return nil
}

func coversSystemDir(name string) bool {
	return slices.ContainsFunc(append(systemDirs(), "/var/tmp"), func(dir string) bool {
		_, below := fsutil.Below(name, dir)
		return below
	})
}

// addLink adds a link in one of the sandbox's own directories. Such a directory outlasts a stop. So the link is created
// only when the directory is new, before a sandbox can have put anything in its way.
func (h *hostPathPlan) addLink(parent layer, p provider.HostPath) {
	if fsutil.Exists(parent.source) {
		return
	}
	relative, _ := fsutil.Below(parent.target, p.Path)
	h.links = append(h.links, hostLink{file: filepath.Join(parent.source, relative), target: p.Target})
}

func (h hostPathPlan) createLinks() error {
	for _, link := range h.links {
		if err := os.MkdirAll(filepath.Dir(link.file), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(link.target, link.file); err != nil {
			return err
		}
	}
	return nil
}

// mirror replaces the layers at and below dir with a copy of those at and below the workspace.
func (v *view) mirror(dir string) {
	mirrors := []string{dir}
	v.layers = slices.DeleteFunc(v.layers, func(l layer) bool { return fsutil.BelowAny(mirrors, l.target) })
	for _, l := range slices.Clone(v.layers) {
		for _, target := range provider.MirrorPaths(l.target, mirrors) {
			v.add(layer{option: l.option, source: l.source, target: target})
		}
	}
}
