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

	"parallel-cc/internal/tunnel"
)

var errContentTruncated = errors.New("its stored content is truncated")

// writeNew writes the new file, link or directory of a step.
func writeNew(t *tree, s step, data io.ReaderAt) error {
	if s.New.isDir() {
		return makeDir(t, s)
	}
	if !s.replacesDirectly() {
		// Any existing file has been removed by now.
		s.existing = nil
	}
	if s.LinkTo != "" && tryHardLink(t, s) {
		return nil
	}
	dir, base, err := t.createParent(s.name())
	if err != nil {
		return err
	}
	if s.existing != nil && s.existing.Mode().IsRegular() && s.editedInPlace() {
		return writeEditedFile(dir, base, s, data)
	}
	// The command replaced this file, so the file would have lost its metadata in a bind-mounted workspace too.
	s.metadata = s.metadata.asBestEffort()
	return replaceFile(dir, base, s, data)
}

// writeEditedFile updates a file that the command edited in place, and preserves the file's metadata and hard links. It
// prefers to rename a new file over the old file, so that a failure leaves the old file whole. It writes into the old
// file only if nothing else preserves the metadata or the links.
func writeEditedFile(dir *os.Root, base string, s step, data io.ReaderAt) error {
	// Editing a file does not change the time of its directory, but a rename would.
	if dirInfo, err := dir.Stat("."); err == nil {
		defer func() { _ = setModTime(dir, ".", dirInfo.ModTime()) }()
	}

	// Only on Linux is an ACL an extended attribute that can be copied to a new file.
	if _, hasLinks := hardLinkID(s.existing); !hasLinks && runtime.GOOS == "linux" {
		err := replaceFile(dir, base, s, data)
		if !errors.Is(err, errMetadata) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}

	err := overwriteFile(dir, base, s, data)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ETXTBSY) {
		// The file belongs to another user or is a running program. Its content matters more than its metadata.
		s.metadata = s.metadata.asBestEffort()
		return replaceFile(dir, base, s, data)
	}
	return err
}

func makeDir(t *tree, s step) error {
	if err := t.mkdirAll(s.name()); err != nil {
		return err
	}
	if s.metadata == nil {
		return nil
	}
	dir, err := t.openDir(s.name())
	if err != nil {
		return err
	}
	defer dir.Close()
	return s.metadata.asBestEffort().applyTo(dir)
}

// freeTempName returns an unused name for the temporary file that will replace base. The name is the same each time, so
// that a temporary file that a killed process left behind is removed by the next attempt.
func freeTempName(dir *os.Root, base string) string {
	temp := fmt.Sprintf(".parallel-cc-%.8x", sha256.Sum256([]byte(base)))
	_ = dir.Remove(temp)
	return temp
}

// replaceFile writes a temporary file, and renames it to base.
func replaceFile(dir *os.Root, base string, s step, data io.ReaderAt) error {
	temp := freeTempName(dir, base)
	if err := createFile(dir, temp, s, data); err != nil {
		return err
	}
	return moveIntoPlace(dir, temp, base, s.existing)
}

// moveIntoPlace renames temp to base, provided that base is still as expected. On failure it removes temp.
func moveIntoPlace(dir *os.Root, temp, base string, expected fs.FileInfo) error {
	if err := checkUnchanged(dir, base, expected); err != nil {
		_ = dir.Remove(temp)
		return err
	}
	if err := dir.Rename(temp, base); err != nil {
		_ = dir.Remove(temp)
		return err
	}
	return nil
}

// createFile creates a regular file or a symbolic link. It leaves no partly written file behind.
func createFile(dir *os.Root, name string, s step, data io.ReaderAt) error {
	if s.New.Kind == tunnel.Symlink {
		target, err := io.ReadAll(s.content(data))
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), name)
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// The file is closed even if filling it failed.
	if err := errors.Join(fillNewFile(file, s, data), file.Chmod(s.New.Mode.Perm()), file.Close()); err != nil {
		_ = dir.Remove(name)
		return err
	}
	return setModTime(dir, name, s.hostModTime())
}

func fillNewFile(file *os.File, s step, data io.ReaderAt) error {
	if err := s.metadata.applyTo(file); err != nil {
		return err
	}
	return writeRange(file, s.content(data), 0, s.Size)
}

// writeRange copies the bytes between two offsets of content to the same offsets of file.
func writeRange(file *os.File, content io.ReaderAt, from, to int64) error {
	written, err := io.Copy(io.NewOffsetWriter(file, from), io.NewSectionReader(content, from, to-from))
	if err != nil {
		return err
	}
	if written != to-from {
		return errContentTruncated
	}
	return nil
}

// overwriteFile writes into the host's existing file, as the command did into the sandbox's copy.
func overwriteFile(dir *os.Root, base string, s step, data io.ReaderAt) error {
	file, err := openForOverwrite(dir, base, s.existing)
	if err != nil {
		return err
	}
	defer file.Close()

	if s.New.Hash != s.Old.Hash {
		if err := overwriteContent(file, s, data); err != nil {
			_ = setModTime(dir, base, s.existing.ModTime())
			return err
		}
	}
	var chmodErr error
	// The whole old mode is compared, so that a setuid bit is dropped.
	if s.existing.Mode() != s.New.Mode.Perm() {
		chmodErr = file.Chmod(s.New.Mode.Perm())
	}
	closeErr := file.Close()
	// The content is new even if the chmod failed, so the time is set regardless. Only the file's owner may set it.
	_ = setModTime(dir, base, s.hostModTime())
	return errors.Join(chmodErr, closeErr)
}

// openForOverwrite opens a file for writing, even a read-only file, provided that the file is still as expected.
func openForOverwrite(dir *os.Root, base string, expected fs.FileInfo) (*os.File, error) {
	if err := checkUnchanged(dir, base, expected); err != nil {
		return nil, err
	}
	restoreMode := addPermissions(dir, base, expected, ownerWrite)
	// The file may be replaced at this moment, so avoid blocking on a named pipe, and check what was really opened.
	file, err := dir.OpenFile(base, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	restoreMode()
	if err != nil {
		return nil, err
	}
	if opened, _ := file.Stat(); !os.SameFile(opened, expected) {
		_ = file.Close()
		return nil, errChangedSincePlan
	}
	return file, nil
}

// overwriteContent first writes the part that makes the file longer, so that a full disk leaves the old content whole.
func overwriteContent(file *os.File, s step, data io.ReaderAt) error {
	content := s.content(data)
	oldSize := s.existing.Size()
	overlap := min(oldSize, s.Size)
	if err := writeRange(file, content, overlap, s.Size); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if err := writeRange(file, content, 0, overlap); err != nil {
		return err
	}
	return file.Truncate(s.Size)
}

// tryHardLink makes the step's path a hard link to s.LinkTo, provided that the file there has the new content. It
// reports whether it succeeded.
func tryHardLink(t *tree, s step) bool {
	targetName := string(s.LinkTo)
	target, err := t.inspect(targetName)
	if err != nil || target.Kind != tunnel.Regular || target.Hash != s.New.Hash {
		return false
	}
	dir, base, err := t.createParent(s.name())
	if err != nil {
		return false
	}
	if info, _ := dir.Lstat(base); os.SameFile(info, target.info) {
		return true
	}

	temp := freeTempName(dir, base)
	if err := t.top().Link(targetName, path.Join(path.Dir(s.name()), temp)); err != nil {
		return false
	}
	// Link follows symbolic links inside the tree, and another sandbox may have swapped such a link in.
	if info, _ := dir.Lstat(temp); !os.SameFile(info, target.info) {
		_ = dir.Remove(temp)
		return false
	}
	return moveIntoPlace(dir, temp, base, s.existing) == nil
}
