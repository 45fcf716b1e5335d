package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
)

// Placeholders are empty files and directories that stand in for deleted mount
// points while a stopped sandbox starts. Without them the engine would refuse to
// start it, or would create the mount points as root, for good.
type Placeholders struct{ paths []string }

// PrepareRestart checks the host paths that the engine is about to look up
// again, and makes those that are missing. The caller removes the placeholders
// once the sandbox has started, which also detaches the mounts over them.
// It holds the session's shared lock.
func (w *Workspace) PrepareRestart() (*Placeholders, error) {
	if err := w.Reload(); err != nil {
		return nil, err
	}
	w.identifyMountPoints()
	_ = w.Save() // a full disk must not keep the sandbox's work out of reach
	placeholders := &Placeholders{}
	for _, m := range w.MountRecords {
		err := placeholders.prepare(m)
		if err != nil {
			placeholders.Remove()
			return nil, err
		}
	}
	return placeholders, nil
}

func (p *Placeholders) prepare(m MountRecord) error {
	// The sandbox may have written the link, to have any file of the host mounted.
	if m.Source != "" && fsutil.Exists(m.Source) && !isPlain(m.Source) {
		return fmt.Errorf("%s, which the sandbox mounts, now leads through a symbolic link", m.Source)
	}
	if m.Point == "" {
		return nil
	}
	return p.ensure(m.Point, m.IsDir)
}

func (p *Placeholders) ensure(point string, isDir bool) error {
	info, err := os.Lstat(point)
	if errors.Is(err, fs.ErrNotExist) {
		return p.create(point, isDir)
	}
	if err != nil {
		return err
	}
	if !isPlain(point) || info.IsDir() != isDir {
		return fmt.Errorf("%s, which the sandbox has a mount over, has become a symbolic link or another kind of file", point)
	}
	return nil
}

func (p *Placeholders) create(point string, isDir bool) error {
	err := p.ensure(filepath.Dir(point), true)
	if err != nil {
		return err
	}
	if isDir {
		err = os.Mkdir(point, 0o755)
	} else {
		err = createEmpty(point)
	}
	if err != nil {
		return fmt.Errorf("make a mount point: %w", err)
	}
	p.paths = append(p.paths, point)
	return nil
}

func createEmpty(name string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Needed reports whether any mount point was missing.
func (p *Placeholders) Needed() bool { return len(p.paths) > 0 }

// Remove deletes the placeholders that are still empty.
func (p *Placeholders) Remove() {
	for _, name := range slices.Backward(p.paths) {
		if info, err := os.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = os.Remove(name) // fails for a directory that the user has filled meanwhile
		}
	}
	p.paths = nil
}
