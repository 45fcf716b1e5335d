package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Apply carries out the plan, with the new content in dataFile. If it fails part way, a new plan can apply the rest.
func (p *Plan) Apply(dataFile string) error {
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	return p.applyFrom(data)
}

func (p *Plan) applyFrom(data io.ReaderAt) error {
	t, err := p.target.open(writeAccess)
	if err != nil {
		return err
	}
	defer t.close()
	// Directories get their modes after the files, because a mode may forbid writing. They get them after a failure
	// too, or else the next plan would mistake their temporary modes for changes by the user.
	return errors.Join(p.applySteps(t, data), p.finishDirs(t), p.applyTouches(t))
}

// applySteps removes old files from the leaves up, and then writes new files from the top down.
func (p *Plan) applySteps(t *tree, data io.ReaderAt) error {
	for _, s := range slices.Backward(p.steps) {
		if err := removeExisting(t, s, p.target.Force); err != nil {
			return s.wrapError(err)
		}
		p.applied[s.Path] = !s.New.exists()
	}
	// Hard links come last, because they need the files that they link to.
	if err := p.writeSteps(t, data, func(s step) bool { return s.LinkTo == "" }); err != nil {
		return err
	}
	return p.writeSteps(t, data, func(s step) bool { return s.LinkTo != "" })
}

// writeSteps writes the new files of the selected steps.
func (p *Plan) writeSteps(t *tree, data io.ReaderAt, selected func(step) bool) error {
	for _, s := range p.steps {
		if !s.New.exists() || !selected(s) {
			continue
		}
		if err := writeNew(t, s, data); err != nil {
			return s.wrapError(err)
		}
		p.applied[s.Path] = true
	}
	return nil
}

func (s step) wrapError(err error) error { return fmt.Errorf("apply %s: %w", s.Path, err) }

var errChangedSincePlan = errors.New("the file changed while the changes were being applied, " +
	"or its name differs from another only in letter case")

// checkUnchanged returns an error unless a file is still as the planner found it, since the user may have saved the
// file meanwhile. If expected is nil, the file must not exist.
func checkUnchanged(dir *os.Root, base string, expected fs.FileInfo) error {
	current, err := dir.Lstat(base)
	if expected == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !os.SameFile(current, expected) {
		return errChangedSincePlan
	}
	// Applying other steps changes the size and time of a directory.
	if current.IsDir() {
		return nil
	}
	if current.Size() != expected.Size() || !current.ModTime().Equal(expected.ModTime()) {
		return errChangedSincePlan
	}
	return nil
}

// removeExisting deletes or backs up the host's file, unless the step's new file can replace it directly.
func removeExisting(t *tree, s step, backupSuffix string) error {
	if s.existing == nil || s.replacesDirectly() {
		return nil
	}
	dir, base, err := t.parent(s.name())
	if err != nil {
		return err
	}
	if err := checkUnchanged(dir, base, s.existing); err != nil {
		return err
	}
	if s.backUp {
		return dir.Rename(base, unusedName(dir, base+backupSuffix))
	}
	if s.existing.IsDir() && !s.New.exists() {
		// The directory stays if it has files that the sandbox never saw.
		_ = dir.Remove(base)
		return nil
	}
	return dir.Remove(base)
}

// unusedName appends tildes to name until no file in dir has that name.
func unusedName(dir *os.Root, name string) string {
	for {
		if _, err := dir.Lstat(name); err != nil {
			return name
		}
		name += "~"
	}
}

// finishDirs sets the modes and times of the directories that were written, from the leaves up.
func (p *Plan) finishDirs(t *tree) error {
	for _, s := range slices.Backward(p.steps) {
		if !s.New.isDir() || !p.applied[s.Path] {
			continue
		}
		if err := finishDir(t, s); err != nil {
			return s.wrapError(err)
		}
	}
	return nil
}

func finishDir(t *tree, s step) error {
	dir, base, err := t.parent(s.name())
	if err != nil {
		return err
	}
	info, err := dir.Lstat(base)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return errParentNotDir
	}
	// Only the directory's owner may set its time, so a failure is ignored.
	_ = setModTime(dir, base, s.Modified)

	// The directory keeps the setgid and sticky bits that it has on the host, or had there before it was moved.
	hostMode := info.Mode()
	if s.metadata != nil {
		hostMode = s.metadata.info.Mode()
	}
	mode := fs.ModeDir | hostMode&(fs.ModeSetgid|fs.ModeSticky) | s.New.Mode.Perm()
	if mode == info.Mode() {
		return nil
	}
	return dir.Chmod(base, mode)
}

func (p *Plan) applyTouches(t *tree) error {
	for _, s := range p.touches {
		dir, base, err := t.parent(s.name())
		if err != nil || checkUnchanged(dir, base, s.existing) != nil {
			// The file has just changed on the host, and so already has a later time.
			continue
		}
		// Only a file's owner may set its time, so a lack of permission is ignored.
		if err := setModTime(dir, base, s.hostModTime()); err != nil && !errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("set the time of %s: %w", s.Path, err)
		}
	}
	return nil
}

// setModTime leaves the access time as it is.
func setModTime(dir *os.Root, name string, modified time.Time) error {
	return dir.Chtimes(name, time.Time{}, modified)
}
