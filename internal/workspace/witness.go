package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Witnesses are a few entries of the checkout. An engine in a virtual machine
// may mount a directory of its own that merely has the same path; one that has
// the real checkout sees these as we do.
type Witnesses struct {
	// Paths are inside the sandbox.
	Paths []tunnel.Raw
	files []tunnel.File
}

// Witnesses picks entries that are not mount points, which any engine would have.
func (c Checkout) Witnesses(mounts []provider.Mount) Witnesses {
	var w Witnesses
	var names []string
	if dir, err := os.Open(c.Top); err == nil {
		names, _ = dir.Readdirnames(16)
		_ = dir.Close()
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(mounts, func(m provider.Mount) bool { return m.Target == path.Join(provider.WorkspaceDir, name) })
	})
	if len(names) == 0 {
		names = []string{"."}
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(c.Top, name)); err == nil {
			w.Paths = append(w.Paths, tunnel.Raw(path.Join(provider.WorkspaceDir, name)))
			w.files = append(w.files, tunnel.FileOf(info))
		}
	}
	return w
}

// Agree needs only one match, since the user may be changing the others.
func (w Witnesses) Agree(seen []tunnel.File) bool {
	for i, file := range w.files {
		if seen[i] == file {
			return true
		}
	}
	return false
}
