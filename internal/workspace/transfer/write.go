package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"syscall"
	"time"

	"parallel-cc/internal/tunnel"
)

var (
	// errMetadata means that a new file could not be given the owner, group or attributes of the old one.
	errMetadata = errors.New("its owner, group or attributes cannot be kept")
	errCutShort = errors.New("its stored content is cut short")
)

// placeFile writes one file, link or directory. A file is replaced by a rename, so that
// a failure leaves the old one whole, unless only writing into it keeps its metadata.
func placeFile(t *tree, s step, data io.ReaderAt) error {
	name := string(s.Path)
	if s.New.Kind == tunnel.Directory {
		return makeDir(t, s)
	}
	if !s.inPlace() {
		s.found = nil
	}
	if s.LinkTo != "" && link(t, s) {
		return nil
	}
	dir, base, err := t.parent(name, true)
	if err != nil {
		return err
	}
	if s.found == nil || !s.found.Mode().IsRegular() || !s.editedInPlace() {
		s.kept = s.kept.optional()
		return replace(dir, base, s, data)
	}
	if parent, err := dir.Stat("."); err == nil { // an edit does not change the directory's time
		defer func() { _ = dir.Chtimes(".", time.Time{}, parent.ModTime()) }()
	}
	_, hasLinks := hardLinkID(s.found)
	if !hasLinks && runtime.GOOS == "linux" { // elsewhere an ACL is no attribute that we can copy
		err := replace(dir, base, s, data)
		if !errors.Is(err, errMetadata) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	err = overwrite(dir, base, s, data)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ETXTBSY) {
		s.kept = s.kept.optional()
		return replace(dir, base, s, data)
	}
	return err
}

func makeDir(t *tree, s step) error {
	if _, _, err := t.parent(string(s.Path)+"/.", true); err != nil || s.kept == nil {
		return err
	}
	dir, err := t.openDir(string(s.Path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return s.kept.optional().giveTo(dir)
}

// tempName is the same each time, so that the next try clears what a kill has left.
func tempName(base string) string {
	return fmt.Sprintf(".parallel-cc-%.8x", sha256.Sum256([]byte(base)))
}

func replace(dir *os.Root, base string, s step, data io.ReaderAt) error {
	temp := tempName(base)
	_ = dir.Remove(temp)
	if err := create(dir, temp, s, data); err != nil {
		return err
	}
	return moveIntoPlace(dir, temp, base, s.found)
}

func moveIntoPlace(dir *os.Root, temp, base string, expected fs.FileInfo) error {
	err := verify(dir, base, expected)
	if err == nil {
		err = dir.Rename(temp, base)
	}
	if err != nil {
		_ = dir.Remove(temp)
	}
	return err
}

// create makes a file or a symbolic link, whole or not at all.
func create(dir *os.Root, name string, s step, data io.ReaderAt) error {
	if s.New.Kind == tunnel.Symlink {
		target, err := io.ReadAll(io.NewSectionReader(data, s.Offset, s.Size))
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = s.kept.giveTo(file)
	if err == nil {
		err = s.writeRange(file, data, 0, s.Size)
	}
	if err = errors.Join(err, file.Chmod(s.New.Mode.Perm()), file.Close()); err != nil {
		_ = dir.Remove(name)
		return err
	}
	return dir.Chtimes(name, time.Time{}, s.hostTime())
}

// writeRange writes the new content between two offsets, at the same place in file.
func (c Change) writeRange(file *os.File, data io.ReaderAt, from, to int64) error {
	written, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(data, c.Offset+from, to-from))
	if err == nil && written != to-from {
		return errCutShort
	}
	return err
}

// overwrite writes into the host's file, as the command did into its copy.
func overwrite(dir *os.Root, base string, s step, data io.ReaderAt) error {
	if err := verify(dir, base, s.found); err != nil {
		return err
	}
	restore := grant(dir, base, s.found, 0o200)
	file, err := dir.OpenFile(base, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	restore()
	if err != nil {
		return err
	}
	defer file.Close()
	if opened, _ := file.Stat(); !os.SameFile(opened, s.found) {
		return errChangedJustNow
	}
	if s.New.Hash != s.Old.Hash {
		err = s.overwriteContent(file, data)
	}
	if err != nil {
		_ = dir.Chtimes(base, time.Time{}, s.found.ModTime())
		return err
	}
	if s.found.Mode() != s.New.Mode.Perm() { // which also drops a setuid bit
		err = file.Chmod(s.New.Mode.Perm())
	}
	err = errors.Join(err, file.Close())
	_ = dir.Chtimes(base, time.Time{}, s.hostTime()) // only its owner may
	return err
}

// overwriteContent first writes what makes the file longer, so that a full disk leaves the old content whole.
func (s step) overwriteContent(file *os.File, data io.ReaderAt) error {
	overlap := min(s.found.Size(), s.Size)
	if err := s.writeRange(file, data, overlap, s.Size); err != nil {
		return errors.Join(err, file.Truncate(s.found.Size()))
	}
	if err := s.writeRange(file, data, 0, overlap); err != nil {
		return err
	}
	return file.Truncate(s.Size)
}

// link makes a step's path a hard link to its LinkTo, if that has the new content, and reports whether it did.
func link(t *tree, s step) bool {
	name, target := string(s.Path), string(s.LinkTo)
	state, targetInfo, err := t.state(target)
	if err != nil || state.Kind != tunnel.Regular || state.Hash != s.New.Hash {
		return false
	}
	dir, base, err := t.parent(name, true)
	if err != nil {
		return false
	}
	if info, _ := dir.Lstat(base); os.SameFile(info, targetInfo) {
		return true
	}
	temp := tempName(base)
	_ = dir.Remove(temp)
	if t.open[0].Link(target, path.Join(path.Dir(name), temp)) != nil {
		return false
	}
	// That call follows links in the tree, which another sandbox may have swapped in.
	if info, _ := dir.Lstat(temp); !os.SameFile(info, targetInfo) {
		_ = dir.Remove(temp)
		return false
	}
	return moveIntoPlace(dir, temp, base, s.found) == nil
}
