package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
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
	t, err := openTree(p.target.Dir)
	if err != nil {
		return err
	}
	defer t.close()
	// Out from the leaves, in from the top, and modes last: one may forbid writing.
	for _, pass := range []struct {
		order func([]step) iter.Seq2[int, step]
		do    func(step) error
	}{
		{slices.Backward[[]step], func(s step) error { return p.clear(t, s) }},
		{slices.All[[]step], func(s step) error { return p.place(t, s, data) }},
		{slices.Backward[[]step], func(s step) error { return setDirMode(t, s) }},
	} {
		for _, s := range pass.order(p.steps) {
			if err := pass.do(s); err != nil {
				return fmt.Errorf("apply %s: %w", s.Path, err)
			}
		}
	}
	return nil
}

// inPlace reports whether the new file can simply be renamed over the old.
func (s step) inPlace() bool {
	return s.found != nil && !s.displace && s.New.exists() && s.found.IsDir() == (s.New.Kind == tunnel.Directory)
}

// verify closes the gap between the plan and its turn, in which the user may have saved.
func verify(dir *os.Root, base string, expected fs.FileInfo) error {
	now, err := dir.Lstat(base)
	if expected == nil && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !os.SameFile(now, expected) || (!now.IsDir() && (now.Size() != expected.Size() || !now.ModTime().Equal(expected.ModTime()))) {
		return errors.New("it changed just now, or differs from another name only in letter case")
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

func (p *Plan) place(t *tree, s step, data io.ReaderAt) error {
	if !s.New.exists() {
		return nil
	}
	if s.New.Kind == tunnel.Directory {
		_, _, err := t.parent(string(s.Path)+"/.", true)
		return err
	}
	dir, base, err := t.parent(string(s.Path), true)
	if err != nil {
		return err
	}
	temp := fmt.Sprintf(".parallel-cc-%.8x", sha256.Sum256([]byte(base))) // so that the next try clears what a kill has left
	_ = dir.Remove(temp)
	if err = write(dir, temp, s.Change, io.NewSectionReader(data, s.Offset, s.Size)); err == nil {
		if !s.inPlace() {
			s.found = nil
		}
		if err = verify(dir, base, s.found); err == nil {
			err = dir.Rename(temp, base)
		}
	}
	if err != nil {
		_ = dir.Remove(temp)
	}
	return err
}

func write(dir *os.Root, name string, change Change, content io.Reader) error {
	if change.New.Kind == tunnel.Symlink {
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(file, content)
	if err == nil && size != change.Size {
		err = errors.New("its stored content is cut short")
	}
	if err = errors.Join(err, file.Chmod(change.New.Mode.Perm()), file.Close()); err != nil || change.Modified.After(time.Now()) {
		return err // a time in the future would confuse make
	}
	return dir.Chtimes(name, change.Modified, change.Modified)
}

func setDirMode(t *tree, s step) error {
	if s.New.Kind != tunnel.Directory {
		return nil
	}
	dir, _, err := t.parent(string(s.Path)+"/.", false)
	if err != nil {
		return err
	}
	return dir.Chmod(".", s.New.Mode.Perm())
}

// Deliver notes the files that Apply added, and reports whether there are any.
func (p *Plan) Deliver(delivered Manifest) (added bool) {
	for _, s := range p.steps {
		if !s.Old.exists() && s.New.Hash != "" {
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
				err = write(root, name, change, io.NewSectionReader(data, change.Offset, change.Size))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
