package protect

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
)

// Mirror is a copy of a protected directory, which is mounted in that directory's place.
type Mirror struct {
	// Checkout is the resolved path of the checkout, and Path is the directory in it.
	Checkout, Path string
	// Dir holds the copy. No sandbox may have been able to write to it.
	Dir string
	// MountPoint, unless it is empty, names a subdirectory that the copy has in any case, and that stays empty.
	MountPoint string
}

// Update makes the copy equal to the directory, which may be missing. It replaces no file or directory that it can
// keep, because that would detach a mount over it.
func (m Mirror) Update() error {
	wanted, err := m.readOriginal()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(m.Dir, m.MountPoint), 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(m.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	existing, err := Backups{Checkout: m.Dir}.readTree(File{Path: "."})
	if err != nil {
		return err
	}
	var errs []error
	for _, old := range existing {
		canStay := func(e backupEntry) bool {
			return e.Name == old.Name && e.Mode.Type() == old.Mode.Type() && e.Mode.Type() != fs.ModeSymlink
		}
		if old.Name != "." && old.Name != m.MountPoint && !slices.ContainsFunc(wanted, canStay) {
			errs = append(errs, root.RemoveAll(old.Name))
		}
	}
	for _, entry := range wanted {
		if entry.Mode.Type() == fs.ModeSymlink || !slices.ContainsFunc(existing, entry.equal) {
			errs = append(errs, writeEntry(root, entry))
		}
	}
	return errors.Join(errs...)
}

// readOriginal returns the entries with their names and modes in the copy, which the next Update must be able to write.
func (m Mirror) readOriginal() ([]backupEntry, error) {
	if !fsutil.Exists(filepath.Join(m.Checkout, m.Path)) {
		return nil, nil
	}
	all, err := Backups{Checkout: m.Checkout}.readTree(File{Path: m.Path})
	var entries []backupEntry
	for _, entry := range all {
		_, isInMountPoint := fsutil.Below(path.Join(m.Path, m.MountPoint), entry.Name)
		entry.Name, _ = fsutil.Below(m.Path, entry.Name)
		entry.Mode |= 0o600
		if entry.Name != "." && (m.MountPoint == "" || !isInMountPoint) {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func writeEntry(root *os.Root, entry backupEntry) error {
	switch {
	case entry.Mode.IsDir():
		return root.MkdirAll(entry.Name, 0o755)
	case entry.Mode.Type() == fs.ModeSymlink:
		return root.Symlink(string(entry.Content), entry.Name)
	case entry.Mode.IsRegular():
		if err := root.WriteFile(entry.Name, entry.Content, 0o600); err != nil {
			return err
		}
		return root.Chmod(entry.Name, entry.Mode.Perm())
	}
	return nil
}
