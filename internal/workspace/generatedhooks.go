package workspace

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/protect"
)

// Husky writes its own files into the directory of the hooks at every `npm install`, and the install fails if it
// cannot. The host's git runs those files, so a sandbox gets a copy of them, which it may change and which is thrown
// away.

// generatedHookDirs returns the directories of such files, relative to the checkout. They need not exist.
func (in *Inspection) generatedHookDirs() []string {
	var names []string
	for _, repo := range in.Repos {
		for _, dir := range repo.Hooks().GeneratedDirs() {
			name, inside := fsutil.Within(in.Checkout, dir)
			isDirOrMissing := !fsutil.Exists(dir) || (fsutil.IsDir(dir) && pathutil.IsSymlinkFree(dir))
			if inside && isDirOrMissing && in.protection.files.Has(path.Dir(name)) {
				names = append(names, name)
			}
		}
	}
	return names
}

// addGeneratedHooks selects the generated directories for an audit, although git ignores them. Otherwise every install
// would seem to change each of the hooks, and a real change would not stand out.
func (s *selection) addGeneratedHooks() {
	for _, name := range s.inspection.generatedHookDirs() {
		if fsutil.IsDir(s.inspection.hostPath(name)) && s.admit(name, true) {
			s.addDependencyDir(name)
		}
	}
}

// withGeneratedHooks returns the overlays with a writable copy of each generated directory, inside the read-only
// mount of its parent. If a copy cannot be made, that directory stays read-only.
func (in *Inspection) withGeneratedHooks(overlays []provider.Mount) []provider.Mount {
	overlays = slices.Clone(overlays)
	for _, name := range in.generatedHookDirs() {
		parent := in.hostPath(path.Dir(name))
		if !slices.ContainsFunc(overlays, func(m provider.Mount) bool { return m.Source == parent }) {
			continue
		}
		generated := protect.Mirror{Checkout: in.Checkout, Path: name, Dir: in.storage.hookMirrorDir(name)}
		parentSource, err := in.sourceWithMountPoint(name)
		if err != nil || generated.Update() != nil {
			continue
		}
		for i, m := range overlays {
			if m.Source != parent {
				continue
			}
			overlays[i].Source = parentSource
			target := path.Join(m.Target, path.Base(name))
			overlays = append(overlays,
				provider.Mount{Source: generated.Dir, Target: target, Writable: true, HostUserOnly: true})
		}
	}
	return overlays
}

// sourceWithMountPoint returns what to mount as the parent of a generated directory. A new worktree lacks that
// directory, and no mount point can be created in a read-only mount. The parent is then replaced by a copy that has it.
func (in *Inspection) sourceWithMountPoint(generated string) (string, error) {
	if fsutil.Exists(in.hostPath(generated)) {
		return in.hostPath(path.Dir(generated)), nil
	}
	mirror := parentMirror(in.Checkout, in.storage, path.Dir(generated))
	return mirror.Dir, mirror.Update()
}

// generatedHookPaths returns the host paths of the generated directories, which `git clean -x` deletes.
func (in *Inspection) generatedHookPaths() []string {
	var files []string
	for _, name := range in.generatedHookDirs() {
		files = append(files, in.hostPath(name))
	}
	return files
}

func parentMirror(checkout string, s storage, name string) protect.Mirror {
	return protect.Mirror{Checkout: checkout, Path: name, Dir: s.hookMirrorDir(name), MountPoint: "_"}
}

// updateHookMirrors shows a kept sandbox the user's changes to the hooks that it sees through a read-only copy.
func (g Guard) updateHookMirrors() error {
	for _, f := range g.record.protection.files {
		mirror := parentMirror(g.record.Checkout, g.record.storage, f.Path)
		// A generated directory can be a protected file too, but its copy is the sandbox's to write.
		if path.Base(f.Path) == mirror.MountPoint || !fsutil.IsDir(mirror.Dir) {
			continue
		}
		if err := mirror.Update(); err != nil {
			return fmt.Errorf("update the sandbox's copy of %s: %w", f.Path, err)
		}
	}
	return nil
}

// hookMirrorDir holds the copy of a directory of hooks, which is given relative to the checkout.
func (s storage) hookMirrorDir(name string) string {
	return s.path("hooks", fmt.Sprintf("%.8x", sha256.Sum256([]byte(filepath.ToSlash(name)))))
}
