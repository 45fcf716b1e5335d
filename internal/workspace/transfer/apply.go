package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/tunnel"
)

// Apply carries the plan out. If it fails part way, a new plan takes up the rest.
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
	// Directories get their modes last, since one may forbid writing. After a
	// failure too: the next plan would take their modes for the user's.
	return errors.Join(p.changeFiles(t, data), p.finishDirs(t), p.applyTouches(t))
}

// changeFiles deletes from the leaves, then writes from the top, and then makes hard links to what it wrote.
func (p *Plan) changeFiles(t *tree, data io.ReaderAt) error {
	for _, s := range slices.Backward(p.steps) {
		if err := p.clear(t, s); err != nil {
			return fmt.Errorf("apply %s: %w", s.Path, err)
		}
		p.applied[s.Path] = !s.New.exists()
	}
	for _, links := range []bool{false, true} {
		for _, s := range p.steps {
			if !s.New.exists() || (s.LinkTo != "") != links {
				continue
			}
			if err := placeFile(t, s, data); err != nil {
				return fmt.Errorf("apply %s: %w", s.Path, err)
			}
			p.applied[s.Path] = true
		}
	}
	return nil
}

// Remaining returns the changes that a failed Apply has not made.
func (p *Plan) Remaining() Changes {
	return slices.DeleteFunc(slices.Clone(p.changes), func(c Change) bool { return p.applied[c.Path] })
}

// inPlace reports whether the new file can simply be renamed over the old.
func (s step) inPlace() bool {
	return s.found != nil && !s.displace && s.New.exists() && s.found.IsDir() == (s.New.Kind == tunnel.Directory)
}

var errChangedJustNow = errors.New("it changed just now, or differs from another name only in letter case")

// verify closes the gap between the plan and its turn, in which the user may have saved.
func verify(dir *os.Root, base string, expected fs.FileInfo) error {
	now, err := dir.Lstat(base)
	if expected == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !os.SameFile(now, expected) || (!now.IsDir() && (now.Size() != expected.Size() || !now.ModTime().Equal(expected.ModTime()))) {
		return errChangedJustNow
	}
	return nil
}

func (p *Plan) clear(t *tree, s step) error {
	if s.found == nil || s.inPlace() {
		return nil
	}
	dir, base, err := t.parent(string(s.Path), false)
	if err == nil {
		err = verify(dir, base, s.found)
	}
	switch {
	case err != nil:
		return err
	case s.displace:
		aside := base + p.target.Force
		for _, err := dir.Lstat(aside); err == nil; _, err = dir.Lstat(aside) {
			aside += "~"
		}
		return dir.Rename(base, aside)
	}
	if err := dir.Remove(base); err != nil && (!s.found.IsDir() || s.New.exists()) {
		return err
	}
	return nil // a directory stays if it has files that the sandbox never saw
}

func (p *Plan) finishDirs(t *tree) error {
	for _, s := range slices.Backward(p.steps) {
		if s.New.Kind != tunnel.Directory || !p.applied[s.Path] {
			continue
		}
		if err := finishDir(t, s); err != nil {
			return fmt.Errorf("apply %s: %w", s.Path, err)
		}
	}
	return nil
}

// finishDir keeps the setgid and sticky bits that a directory has on the host, or has inherited there.
func finishDir(t *tree, s step) error {
	dir, base, err := t.parent(string(s.Path), false)
	if err != nil {
		return err
	}
	info, err := dir.Lstat(base)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return errBlocked
	}
	special := info.Mode()
	if s.kept != nil {
		special = s.kept.info.Mode()
	}
	_ = dir.Chtimes(base, time.Time{}, s.Modified) // only its owner may
	mode := fs.ModeDir | special&(fs.ModeSetgid|fs.ModeSticky) | s.New.Mode.Perm()
	if mode == info.Mode() {
		return nil
	}
	return dir.Chmod(base, mode)
}

// Deliver notes the files that Apply added, and reports whether there are any.
func (p *Plan) Deliver(delivered Manifest) (added bool) {
	for _, s := range p.steps {
		if p.applied[s.Path] && !s.Old.exists() && s.New.Hash != "" {
			delivered[string(s.Path)], added = &Sent{State: s.New}, true
		}
	}
	return added
}

// Mirror applies changes to a directory of our own, where nothing can conflict.
// It makes no link, so there is none to follow.
func (c Changes) Mirror(dir, dataFile string) error {
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range c {
		name := string(change.Path)
		if change.Old.Kind == tunnel.Directory && change.New.Kind == tunnel.Directory {
			continue
		}
		if _, statErr := root.Lstat(name); statErr == nil {
			err = root.RemoveAll(name)
		}
		if change.New.Mode = 0o600; err == nil && change.New.Kind == tunnel.Regular {
			if err = root.MkdirAll(path.Dir(name), 0o700); err == nil {
				err = create(root, name, step{Change: change}, data)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
