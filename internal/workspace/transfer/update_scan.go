package transfer

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/tunnel"
)

// Update compares the named files of a host directory with the manifest, and returns the changes that would bring the
// sandbox up to date. The names must be sorted.
func (m Manifest) Update(dir string, names []string) (*Update, error) {
	t, err := openTree(dir, existingAccess)
	if err != nil {
		return nil, err
	}
	defer t.close()

	update := &Update{
		manifest:    m,
		source:      Source{Dir: dir, Names: []string{}},
		newDirs:     Manifest{},
		newModTimes: map[string]int64{},
	}
	scanner := &hostScanner{update: update, tree: t, acls: newDefaultACLs(t), dirModTimes: map[string]int64{}}
	for _, name := range names {
		if err := scanner.scan(name); err != nil {
			return nil, fmt.Errorf("copy %s: %w", filepath.Join(dir, name), err)
		}
	}
	scanner.addSteps()
	return update, nil
}

// hostScanner builds an Update by comparing the host's files with the manifest.
type hostScanner struct {
	update *Update
	tree   *tree
	acls   defaultACLs

	// deletions and creations are both sorted by path.
	deletions []tunnel.Step
	creations []tunnel.Step
	// dirModTimes holds the host's modification time for every directory that was scanned, in Unix nanoseconds.
	dirModTimes map[string]int64
}

func (s *hostScanner) scan(name string) error {
	entry := s.update.manifest[name]
	hostPath := filepath.Join(s.update.source.Dir, name)
	if info, err := s.tree.lstat(name); err == nil {
		if info.IsDir() {
			s.dirModTimes[name] = info.ModTime().UnixNano()
		}
		if entry != nil && entry.Host == hostStamp(hostPath, info) {
			return nil
		}
	}

	current, err := s.tree.inspect(name)
	if errors.Is(err, fs.ErrPermission) {
		// The sandbox keeps its version of a file that has become unreadable.
		return nil
	}
	if err != nil {
		return err
	}
	switch {
	case entry == nil || (current.State != entry.State && current.State != s.acls.apply(name, entry.State)):
		s.addChange(name, entry, current.State)
	case current.Kind != tunnel.Symlink && entry.Modified != 0 && !sameModTime(current.info.ModTime(), entry.Modified):
		s.update.newModTimes[name] = current.info.ModTime().UnixNano()
	default:
		// Only the stamp has changed. Recording it saves hashing the file again.
		entry.Host = hostStamp(hostPath, current.info)
	}
	return nil
}

// addChange plans the change from a manifest entry, which is nil for a new file, to the host's current state.
func (s *hostScanner) addChange(name string, old *Sent, current State) {
	update := s.update
	if old != nil && current.Kind != old.Kind {
		s.deletions = append(s.deletions, update.newStep(tunnel.Delete, name))
	}
	switch {
	case current.isDir():
		step := tunnel.Step{Path: tunnel.Raw(name), Action: tunnel.MakeDir, Stamp: tunnel.AnyStamp, Mode: current.Mode}
		s.creations = append(s.creations, step)
		update.newDirs[name] = &Sent{State: current}
		update.newModTimes[name] = s.dirModTimes[name]
	case current.hasContent():
		s.creations = append(s.creations, update.newStep(tunnel.Put, name))
		update.source.Names = append(update.source.Names, name)
	}
}

// addSteps gives the update its steps in a workable order: deletions from the leaves up, then creations from the top
// down, and then modification times. The times come last because the other steps change the times of directories.
func (s *hostScanner) addSteps() {
	update := s.update
	slices.Reverse(s.deletions)
	update.steps = slices.Concat(s.deletions, s.creations)

	for _, step := range update.steps {
		dir := path.Dir(string(step.Path))
		if modified, scanned := s.dirModTimes[dir]; scanned {
			update.newModTimes[dir] = modified
		}
	}
	for name, modified := range update.newModTimes {
		step := update.newStep(tunnel.Check, name)
		step.Modified = modified
		update.steps = append(update.steps, step)
	}
}
