package gitsync

import (
	"crypto/rand"
	"errors"
	"os"
	"path"
	"time"

	"parallel-cc/internal/fsutil"
)

// ownLockContent is the content of the lock files that Apply creates, which tells them from git's.
const ownLockContent = "parallel-cc\n"

// Apply plans the refresh, carries it out and records it, for a private directory that is mounted into the sandbox.
func (f *Refresh) Apply() error {
	root, err := os.OpenRoot(f.repo.PrivateDir())
	if err != nil {
		return err
	}
	defer root.Close()
	// A first plan without locks detects most conflicts. Locking the index would make a running git command fail.
	if f.changesCheckout {
		if err := f.Plan(); err != nil {
			return err
		}
	}
	for _, name := range f.Locks {
		unlock, err := lockFile(root, name)
		if err != nil {
			return ErrBusy
		}
		defer unlock()
	}
	if err := f.Plan(); err != nil {
		return err
	}

	var errs []error
	for name, content := range f.Writes {
		errs = append(errs, replaceFile(root, name, content, f.IndexModTime()))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, name := range f.Removals {
		_ = root.Remove(name) // Most of these do not exist, and a directory may still be in use.
	}
	return f.Done()
}

// ClearOwnLocks removes the lock files that were left when a process was killed during Apply.
func (p Private) ClearOwnLocks() {
	root, err := os.OpenRoot(p.repo.PrivateDir())
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range []string{"packed-refs.lock", "index.lock", "HEAD.lock", "config.lock"} {
		content, _ := fsutil.ReadRegular(root, name, int64(len(ownLockContent)))
		if string(content) == ownLockContent {
			_ = root.Remove(name)
		}
	}
}

func lockFile(root *os.Root, name string) (unlock func(), err error) {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, err
	}
	_, _ = file.WriteString(ownLockContent) // The lock works without its content.
	return func() {
		_ = file.Close()
		_ = root.Remove(name)
	}, nil
}

// replaceFile renames a new file over name. It never opens what is there, which may be a symbolic link or a pipe.
func replaceFile(root *os.Root, name, content string, modTime time.Time) error {
	temp := "parallel-cc-" + rand.Text()
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }()
	_, writeErr := file.WriteString(content)
	if err := errors.Join(writeErr, file.Close()); err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Chtimes(temp, modTime, modTime); err != nil {
		return err
	}
	return root.Rename(temp, name)
}
