package protect

import (
	"bytes"
	"crypto/rand"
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

// maxBackupBytes limits the content of one protected file or directory.
const maxBackupBytes = 64 << 20

// Backups holds copies of the protected files that have no read-only mount. A file has none if it is a symbolic link,
// or if the user created it after the sandbox. Such a file is backed up before a command, and restored afterwards.
type Backups struct {
	// Checkout is the resolved path of the checkout.
	Checkout string
	// Dir is the directory that stores the backups.
	Dir string
}

// backupEntry is a file, symbolic link or directory in a backup.
type backupEntry struct {
	// Name is relative to the checkout.
	Name string      `json:"name"`
	Mode fs.FileMode `json:"mode"`
	// Content is the content of a file, or the target of a link.
	Content []byte `json:"content,omitempty"`
}

func (e backupEntry) equal(other backupEntry) bool {
	return e.Name == other.Name && e.Mode == other.Mode && bytes.Equal(e.Content, other.Content)
}

// Save backs up the current state of a protected file.
func (b Backups) Save(f File) error {
	entries, err := b.readTree(f)
	if err != nil {
		return err
	}
	content, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	return fsutil.WriteVolatile(b.backupFile(f), content, 0o600)
}

// Clear deletes all backups.
func (b Backups) Clear() { _ = os.RemoveAll(b.Dir) }

// Repair undoes a change to a protected file as far as possible, and returns a warning that says what was done. The
// changed version is renamed and never deleted, because it may be the user's own.
func (b Backups) Repair(f File) string {
	const changed = " changed during the run, and git on the host runs it or reads settings from it; "
	renamed := f.Path + ".from-sandbox"
	if f.Fingerprint == "" && !f.WatchOnly && b.rename(f.Path, renamed) {
		return fmt.Sprintf("%s appeared during the run, and git on the host would run it or read settings from it; "+
			"it was renamed to %s, so rename it back if you trust it", f.Path, renamed)
	}
	backup := b.loadIfChanged(f)
	if backup == nil || !b.rename(f.Path, renamed) {
		return f.Path + changed + "review it before you run git in the checkout"
	}
	if err := b.restore(backup); err != nil {
		return f.Path + changed +
			fmt.Sprintf("it was renamed to %s, but the earlier version could not be restored: %v", renamed, err)
	}
	return f.Path + changed + "the earlier version was restored, and the changed one is saved as " + renamed
}

func (b Backups) backupFile(f File) string {
	return filepath.Join(b.Dir, fmt.Sprintf("%.12x", sha256.Sum256([]byte(f.Path))))
}

// rename moves a path within the checkout, and reports whether that succeeded.
func (b Backups) rename(from, to string) bool {
	root, err := os.OpenRoot(b.Checkout)
	if err != nil {
		return false
	}
	defer root.Close()
	// A file at the destination is moved away first. Otherwise the sandbox could create one to block the rename.
	if _, err := root.Lstat(to); err == nil {
		_ = root.Rename(to, to+"-"+rand.Text()[:8])
	}
	return root.Rename(from, to) == nil
}

// readTree reads a protected file or directory without following symbolic links.
func (b Backups) readTree(f File) ([]backupEntry, error) {
	root, err := os.OpenRoot(b.Checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var entries []backupEntry
	remaining := int64(maxBackupBytes)
	err = filepath.WalkDir(filepath.Join(b.Checkout, f.Path), func(file string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := fsutil.Within(b.Checkout, file)
		entry, err := readEntry(root, name, remaining)
		if err != nil {
			return err
		}
		remaining -= int64(len(entry.Content))
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

func readEntry(root *os.Root, name string, limit int64) (backupEntry, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return backupEntry{}, err
	}
	entry := backupEntry{Name: name, Mode: info.Mode()}
	switch {
	case info.Mode().IsRegular():
		entry.Content, err = fsutil.ReadRegular(root, name, limit)
	case info.Mode().Type() == fs.ModeSymlink:
		var target string
		target, err = root.Readlink(name)
		entry.Content = []byte(target)
	}
	return entry, err
}

// loadIfChanged returns the backup of a file that still exists and differs from its backup. Otherwise it returns nil.
func (b Backups) loadIfChanged(f File) []backupEntry {
	content, err := os.ReadFile(b.backupFile(f))
	if err != nil || !fsutil.Exists(filepath.Join(b.Checkout, f.Path)) {
		return nil
	}
	var backup []backupEntry
	if err := json.Unmarshal(content, &backup); err != nil {
		return nil
	}
	current, err := b.readTree(f)
	if err == nil && slices.EqualFunc(current, backup, backupEntry.equal) {
		return nil
	}
	return backup
}

// restore writes a backup to its original path, which must not exist. It continues after an error, to restore as much
// as possible.
func (b Backups) restore(backup []backupEntry) error {
	root, err := os.OpenRoot(b.Checkout)
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for _, entry := range backup {
		switch {
		case entry.Mode.IsDir():
			errs = append(errs, root.Mkdir(entry.Name, 0o700))
		case entry.Mode.IsRegular():
			errs = append(errs, root.WriteFile(entry.Name, entry.Content, 0o600))
		case entry.Mode.Type() == fs.ModeSymlink:
			errs = append(errs, root.Symlink(string(entry.Content), entry.Name))
		}
	}
	// Modes are set last, and from the inside out, because a directory may be read-only.
	for _, entry := range slices.Backward(backup) {
		if entry.Mode.IsDir() || entry.Mode.IsRegular() {
			errs = append(errs, root.Chmod(entry.Name, entry.Mode))
		}
	}
	return errors.Join(errs...)
}
