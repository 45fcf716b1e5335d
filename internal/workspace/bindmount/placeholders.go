package bindmount

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/pathutil"
)

// Placeholders are empty files and directories that stand in for deleted mount points while a stopped sandbox starts.
// Without them the engine would refuse to start the sandbox, or would leave mount points that root owns.
type Placeholders struct{ paths []string }

// CreatePlaceholders checks the host paths that the engine resolves again on a restart, and creates the mount points
// that are missing. The caller must remove the placeholders once the sandbox has started, which also detaches the
// mounts over them.
func (t Table) CreatePlaceholders() (*Placeholders, error) {
	placeholders := &Placeholders{}
	for _, e := range t {
		if err := placeholders.prepare(e); err != nil {
			placeholders.Remove()
			return nil, err
		}
	}
	return placeholders, nil
}

// Needed reports whether any mount point was missing.
func (p *Placeholders) Needed() bool { return len(p.paths) > 0 }

// Remove deletes the placeholders that are still empty.
func (p *Placeholders) Remove() {
	for _, name := range slices.Backward(p.paths) {
		if info, err := os.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = os.Remove(name) // This fails, as it should, for a directory that the user has filled meanwhile.
		}
	}
	p.paths = nil
}

func (p *Placeholders) prepare(e Entry) error {
	// The sandbox may have written a link into the source path, to have an arbitrary host file mounted.
	if e.Source != "" && fsutil.Exists(e.Source) && !pathutil.IsSymlinkFree(e.Source) {
		return fmt.Errorf("%s, which the sandbox mounts, now has a symbolic link in its path", e.Source)
	}
	if e.Point == "" {
		return nil
	}
	return p.ensure(e.Point, e.IsDir)
}

// ensure checks that a mount point has the expected type, or creates it if it is missing.
func (p *Placeholders) ensure(point string, isDir bool) error {
	info, err := os.Lstat(point)
	if errors.Is(err, fs.ErrNotExist) {
		return p.create(point, isDir)
	}
	if err != nil {
		return err
	}
	if !pathutil.IsSymlinkFree(point) || info.IsDir() != isDir {
		return fmt.Errorf(
			"%s is a mount point of the sandbox, but has been replaced by a symbolic link or a different type of file",
			point)
	}
	return nil
}

func (p *Placeholders) create(point string, isDir bool) error {
	if err := p.ensure(filepath.Dir(point), true); err != nil {
		return err
	}
	if err := createEmpty(point, isDir); err != nil {
		return fmt.Errorf("create a mount point: %w", err)
	}
	p.paths = append(p.paths, point)
	return nil
}

func createEmpty(name string, isDir bool) error {
	if isDir {
		return os.Mkdir(name, 0o755)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}
