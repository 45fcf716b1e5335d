package workspace

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Mounts returns all that the sandbox is to see of the host: the checkout and
// the user's own mounts. Wherever those lead to the repository it is
// read-only, and wherever they lead to stateDir it is hidden.
func (c Checkout) Mounts(user []provider.Mount, stateDir string) ([]provider.Mount, error) {
	mounts := []provider.Mount{{Source: c.Top, Target: provider.WorkspaceDir, Writable: true}}
	for _, m := range user {
		var err error
		if m.Source, err = c.resolveSource(m.Source); err != nil {
			return nil, err
		}
		mounts = append(mounts, m)
	}
	for i := range mounts[1:] {
		if err := checkTarget(mounts, i+1); err != nil {
			return nil, err
		}
	}

	gitPaths, repository := c.gitPaths()
	var covers []provider.Mount
	for _, m := range mounts {
		if _, ok := fsutil.Within(stateDir, m.Source); ok {
			return nil, hint.New(m.Source+" is in parallel-cc's state directory, which no sandbox may see", "use a directory outside "+stateDir)
		}
		covers = append(covers, cover(m, stateDir, "")...)
		for _, gitPath := range gitPaths {
			if _, ok := fsutil.Within(gitPath, m.Source); ok && m.Writable {
				return nil, hint.New(m.Source+" is in the repository's git directory, which no sandbox may write", "mount it read-only")
			}
			if m.Writable {
				covers = append(covers, cover(m, gitPath, gitPath)...)
			}
		}
	}
	if repository != nil {
		covers = append(covers, *repository)
	}
	for _, m := range covers {
		if !slices.ContainsFunc(mounts, func(other provider.Mount) bool { return other.Target == m.Target }) {
			mounts = append(mounts, m)
		}
	}
	return mounts, nil
}

// resolveSource refuses a link that leads out of the checkout. A clone, or an
// earlier sandbox, could have pointed it at any of the user's files.
func (c Checkout) resolveSource(source string) (string, error) {
	resolved, err := fsutil.Resolve(source)
	if err != nil {
		return "", hint.With(fmt.Errorf("--mount: %w", err), "create the source first, or correct its path")
	}
	if _, inside := fsutil.Within(c.Top, resolved); inside {
		return resolved, nil
	}
	for dir, _ := filepath.Abs(source); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		actual, _ := fsutil.Resolve(dir)
		if _, inside := fsutil.Within(c.Top, actual); inside {
			return "", hint.New(fmt.Sprintf("--mount: %s is a link that leads out of the checkout, to %s", source, resolved), "if you mean that path, name it directly")
		}
	}
	return resolved, nil
}

// cover returns the mounts that put source, read-only, where m shows hostPath.
func cover(m provider.Mount, hostPath, source string) []provider.Mount {
	relative, ok := fsutil.Within(m.Source, hostPath)
	if !ok || !fsutil.Exists(hostPath) {
		return nil
	}
	mounts := []provider.Mount{{Source: source, Target: path.Join(m.Target, relative)}}
	// A mount point cannot be renamed. Were its parents not such too, one could
	// be moved aside, and a forgery put at the covered path.
	for dir := path.Dir(relative); m.Writable && dir != "."; dir = path.Dir(dir) {
		mounts = append(mounts, provider.Mount{Source: filepath.Join(m.Source, dir), Target: path.Join(m.Target, dir), Writable: true})
	}
	return mounts
}

// checkTarget refuses mounts[i] if it would clash with another mount, or make
// the engine create its mount point, as root, in a directory of the host.
func checkTarget(mounts []provider.Mount, i int) error {
	m := mounts[i]
	for _, reserved := range []string{provider.PrivateDir, "/proc", "/sys"} {
		if _, ok := below(reserved, m.Target); ok {
			return hint.New(fmt.Sprintf("--mount: %s is reserved", m.Target), "choose another destination")
		}
	}
	var parent provider.Mount
	for j, other := range mounts {
		if _, ok := below(other.Target, m.Target); ok && j != i && len(other.Target) > len(parent.Target) {
			parent = other
		}
	}
	relative, _ := below(parent.Target, m.Target)
	point := filepath.Join(parent.Source, relative)
	switch {
	case m.Target == parent.Target || m.Target == provider.HomeDir:
		return hint.New(fmt.Sprintf("--mount: something else is already mounted at %s", m.Target), "choose another destination")
	case parent.Target == "":
		return nil
	case !fsutil.Exists(point):
		return hint.New(
			fmt.Sprintf("--mount: %s does not exist, and mounting at %s would leave it there, owned by root", point, m.Target),
			"create it first, or choose a destination outside "+parent.Target)
	}
	return nil
}

// below is fsutil.Within for clean paths inside the sandbox.
func below(dir, name string) (string, bool) {
	if name == dir {
		return ".", true
	}
	return strings.CutPrefix(name, dir+"/")
}
