package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
)

// A guard that exists cannot always have a read-only mount: it may be a symbolic
// link, or the user may have made it after the sandbox. Such a guard is backed up
// before a command, and put back if it has changed afterwards.

// maxGuardBackup bounds the content of one guard.
const maxGuardBackup = 64 << 20

// savedFile is a file, a link or a directory of a guard.
type savedFile struct {
	// Name is relative to the checkout.
	Name string      `json:"name"`
	Mode fs.FileMode `json:"mode"`
	// Content is the target of a link.
	Content []byte `json:"content,omitempty"`
}

func (f savedFile) equal(other savedFile) bool {
	return f.Name == other.Name && f.Mode == other.Mode && bytes.Equal(f.Content, other.Content)
}

func (w *Workspace) backupDir() string { return filepath.Join(w.dir, "guards") }

func (w *Workspace) backupFile(g Guard) string {
	return filepath.Join(w.backupDir(), fmt.Sprintf("%.12x", sha256.Sum256([]byte(g.Path))))
}

func (w *Workspace) needsBackup(g Guard) bool {
	file := w.hostPath(g.Path)
	return !g.WatchOnly && g.Fingerprint != "" && fsutil.Exists(file) && isPlain(filepath.Dir(file)) && !w.isProtected(file)
}

// dropGuardBackups follows a check of the guards. From then on only a process that was left
// running could change one, and the user is far more likely to: their edit must not be undone.
func (w *Workspace) dropGuardBackups() { _ = os.RemoveAll(w.backupDir()) }

func (w *Workspace) backUpGuards() error {
	for _, g := range w.Guards {
		if !w.needsBackup(g) {
			continue
		}
		if err := w.backUp(g); err != nil {
			return fmt.Errorf("back up %s, which your git runs or obeys and the sandbox could write: %w", g.Path, err)
		}
	}
	return nil
}

func (w *Workspace) backUp(g Guard) error {
	files, err := w.readGuard(g)
	if err != nil {
		return err
	}
	content, err := json.Marshal(files)
	if err != nil {
		return err
	}
	return fsutil.WriteVolatile(w.backupFile(g), content, 0o600)
}

// readGuard follows no link.
func (w *Workspace) readGuard(g Guard) (files []savedFile, err error) {
	root, err := os.OpenRoot(w.Checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	room := int64(maxGuardBackup)
	err = filepath.WalkDir(w.hostPath(g.Path), func(file string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := fsutil.Within(w.Checkout, file)
		saved, err := readSavedFile(root, name, room)
		room -= int64(len(saved.Content))
		files = append(files, saved)
		return err
	})
	return files, err
}

func readSavedFile(root *os.Root, name string, limit int64) (savedFile, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return savedFile{}, err
	}
	saved := savedFile{Name: name, Mode: info.Mode()}
	switch {
	case info.Mode().IsRegular():
		saved.Content, err = fsutil.ReadRegular(root, name, limit)
	case info.Mode().Type() == fs.ModeSymlink:
		var target string
		target, err = root.Readlink(name)
		saved.Content = []byte(target)
	}
	return saved, err
}

// changedBackup returns the backup of a guard that exists and no longer matches it, or nil.
func (w *Workspace) changedBackup(g Guard) []savedFile {
	content, err := os.ReadFile(w.backupFile(g))
	if err != nil || !fsutil.Exists(w.hostPath(g.Path)) {
		return nil
	}
	var backup []savedFile
	if json.Unmarshal(content, &backup) != nil {
		return nil
	}
	current, err := w.readGuard(g)
	if err == nil && slices.EqualFunc(current, backup, savedFile.equal) {
		return nil
	}
	return backup
}

// restore writes a backup where nothing is.
func (w *Workspace) restore(backup []savedFile) error {
	root, err := os.OpenRoot(w.Checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for _, file := range backup {
		switch {
		case file.Mode.IsDir():
			errs = append(errs, root.Mkdir(file.Name, 0o700))
		case file.Mode.IsRegular():
			errs = append(errs, root.WriteFile(file.Name, file.Content, 0o600))
		case file.Mode.Type() == fs.ModeSymlink:
			errs = append(errs, root.Symlink(string(file.Content), file.Name))
		}
	}
	// The modes come last, since a directory may be read-only.
	for _, file := range slices.Backward(backup) {
		if file.Mode.IsDir() || file.Mode.IsRegular() {
			errs = append(errs, root.Chmod(file.Name, file.Mode))
		}
	}
	return errors.Join(errs...)
}
