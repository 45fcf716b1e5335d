package workspace

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Mounts returns all that the sandbox is to see of the host: the checkout,
// unless it is copied, and the user's own mounts, each with covers over what
// must be hidden or kept from change.
func (w *Workspace) Mounts() ([]provider.Mount, error) {
	mounts, err := w.openings()
	if err == nil && !w.Copy {
		err = w.findHidden()
	}
	if err == nil {
		err = os.WriteFile(w.blank(), nil, 0o644)
	}
	var covers []provider.Mount
	if err == nil && !w.Copy {
		covers, err = w.gitMounts()
	}
	if err != nil {
		return nil, err
	}
	if w.Copy {
		mounts = mounts[1:]
	}
	for _, m := range mounts {
		if name, inside := fsutil.Below(provider.WorkspaceDir, m.Target); inside && w.Copy {
			w.Skip = append(w.Skip, name)
		}
		covers = append(covers, w.coversFor(m)...)
	}
	all := layer(mounts, covers)
	w.recordMounts(all, len(mounts))
	return all, nil
}

// openings returns the checkout's mount, and then the user's, checked.
func (w *Workspace) openings() ([]provider.Mount, error) {
	mounts := []provider.Mount{{Source: w.Checkout, Target: provider.WorkspaceDir, Writable: true}}
	for _, m := range w.options.Mounts {
		var err error
		if m.Source, err = ResolveNamed(w.Checkout, m.Source); err != nil {
			return nil, &provider.SettingError{Setting: "mount", Err: err}
		}
		mounts = append(mounts, m)
	}
	for i, m := range mounts {
		if _, ok := fsutil.Within(w.options.StateDir, m.Source); ok {
			return nil, hint.New(m.Source+" is in parallel-cc's state directory, which no sandbox may see", "use a directory outside "+w.options.StateDir)
		}
		if i == 0 {
			continue
		}
		err := checkTarget(mounts, i)
		if m.Writable && slices.ContainsFunc(w.frozen(), func(file string) bool { _, ok := fsutil.Within(file, m.Source); return ok }) {
			err = hint.New(m.Source+" is a part of the repository that no sandbox may write", "mount it read-only")
		}
		if err != nil {
			return nil, &provider.SettingError{Setting: "mount", Err: err}
		}
	}
	return mounts, nil
}

func (w *Workspace) coversFor(m provider.Mount) []provider.Mount {
	var covers []provider.Mount
	concealed := []string{w.options.StateDir}
	if m.Target == provider.WorkspaceDir {
		concealed = append(concealed, w.concealed()...)
	} else {
		concealed = append(concealed, w.options.Credentials...)
	}
	for _, file := range concealed {
		if name, ok := fsutil.Within(m.Source, file); ok && fsutil.IsDir(file) {
			covers = append(covers, provider.Mount{Target: path.Join(m.Target, name)})
		} else if ok {
			covers = append(covers, provider.Mount{Source: w.blank(), Target: path.Join(m.Target, name)})
		}
	}
	for _, file := range w.frozen() {
		if name, ok := fsutil.Within(m.Source, file); ok && m.Writable && name != "." {
			covers = append(covers, provider.Mount{Source: file, Target: path.Join(m.Target, name)})
		}
	}
	return covers
}

// layer adds covers to mounts. Of two with one target, the first stays.
func layer(mounts, covers []provider.Mount) []provider.Mount {
	byTarget := map[string]provider.Mount{}
	all := slices.DeleteFunc(slices.Concat(mounts, covers), func(m provider.Mount) bool {
		_, taken := byTarget[m.Target]
		if !taken {
			byTarget[m.Target] = m
		}
		return taken
	})
	kept := slices.Clone(all[:len(mounts)])
	for _, cover := range all[len(mounts):] {
		var between []string
		dir := path.Dir(cover.Target)
		for ; dir != "/" && byTarget[dir].Target == ""; dir = path.Dir(dir) {
			between = append(between, dir)
		}
		parent := byTarget[dir]
		if parent.Target != "" && parent.Source == "" {
			byTarget[cover.Target] = provider.Mount{Target: cover.Target} // it is hidden already
			continue
		}
		// A mount point cannot be renamed. Were its parents not such too, one
		// could be moved aside, and a forgery put at the covered path.
		for _, dir := range slices.Backward(between) {
			if name, _ := fsutil.Below(parent.Target, dir); parent.Writable {
				byTarget[dir] = provider.Mount{Source: filepath.Join(parent.Source, name), Target: dir, Writable: true}
				kept = append(kept, byTarget[dir])
			}
		}
		kept = append(kept, cover)
	}
	return kept
}

// ResolveNamed resolves a path that the user has named. It refuses a link that leads out of the checkout. A clone, or an
// earlier sandbox, could have pointed it at any of the user's files.
func ResolveNamed(checkout, source string) (string, error) {
	resolved, err := fsutil.Resolve(source)
	if err != nil {
		return "", hint.With(err, "create the source first, or correct its path")
	}
	if _, inside := fsutil.Within(checkout, resolved); inside {
		return resolved, nil
	}
	for dir, _ := filepath.Abs(source); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		actual, _ := fsutil.Resolve(dir)
		if _, inside := fsutil.Within(checkout, actual); inside {
			return "", hint.New(fmt.Sprintf("%s is a link that leads out of the checkout, to %s", source, resolved), "if you mean that path, name it directly")
		}
	}
	return resolved, nil
}

// checkTarget refuses mounts[i] if it would clash with another mount, or make
// the engine create its mount point, as root, in a directory of the host.
func checkTarget(mounts []provider.Mount, i int) error {
	const remedy = "choose another destination"
	m := mounts[i]
	for _, reserved := range []string{provider.PrivateDir, "/proc", "/sys"} {
		if _, ok := fsutil.Below(reserved, m.Target); ok {
			return hint.New(m.Target+" is reserved", remedy)
		}
	}
	var parent provider.Mount
	for j, other := range mounts {
		if _, ok := fsutil.Below(other.Target, m.Target); ok && j != i && len(other.Target) > len(parent.Target) {
			parent = other
		}
	}
	relative, _ := fsutil.Below(parent.Target, m.Target)
	point := filepath.Join(parent.Source, relative)
	switch {
	case m.Target == parent.Target || m.Target == provider.HomeDir || (parent.Target == provider.WorkspaceDir && fsutil.GitPrefix(relative) != ""):
		return hint.New("something else is already mounted at "+m.Target, remedy)
	case parent.Target == "":
	case !fsutil.Exists(point):
		return hint.New(
			fmt.Sprintf("%s does not exist, and mounting at %s would leave it there, owned by root", point, m.Target),
			"create it first, or choose a destination outside "+parent.Target)
	case fsutil.IsDir(point) != fsutil.IsDir(m.Source):
		return hint.New(fmt.Sprintf("of %s and %s, one is a directory and the other is not", m.Source, point), remedy)
	}
	return nil
}
