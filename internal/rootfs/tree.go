//go:build linux && (amd64 || arm64)

package rootfs

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// tree is the root file system of an image, while its layers are applied. Only one goroutine may use it.
type tree struct {
	top        *os.Root
	maxEntries int64
	entries    int64
	// fileBytes counts the sizes of files. A sparse file is larger than its part of the archive.
	fileBytes byteBudget
	buffer    []byte

	// written holds the paths that the current layer has written, with the directories above them.
	written pathSet
	// cleared holds the directories in which the lower layers have nothing any more.
	cleared pathSet
	// dropped holds the names of the devices and named pipes that were left out.
	dropped pathSet
	// parent is the directory of the last entry. It is kept open, because the next entry is usually in it too.
	parent *parentDir
}

// parentDir is a directory in which entries are being created.
type parentDir struct {
	directory
	// name is what the layer calls the directory. It is empty if that name may now lead elsewhere.
	name string
	// modified is the time that the directory must have afterwards.
	modified time.Time
}

func createTree(dir string, limits limits) (*tree, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &tree{
		top:        top,
		maxEntries: limits.entries,
		fileBytes:  byteBudget{limit: limits.size},
		buffer:     make([]byte, 256<<10),
		dropped:    newPathSet(),
	}, nil
}

func (t *tree) close() {
	_ = t.leaveParent()
	_ = t.top.Close()
}

// applyLayer applies the tar archive of one layer to the tree.
func (t *tree) applyLayer(ctx context.Context, layer io.Reader) error {
	t.written = newPathSet()
	t.cleared = newPathSet()
	archive := tar.NewReader(layer)
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return t.leaveParent()
		}
		// ErrInsecurePath depends on GODEBUG, and cleanPath makes that check anyway.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := t.applyEntry(header, io.TeeReader(archive, contextWriter(ctx))); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, withoutPaths(err))
		}
	}
	return context.Cause(ctx)
}

// withoutPaths removes the names from a file system error, because they come from the layer and are not escaped.
func withoutPaths(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPaths(pathErr.Err)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return withoutPaths(linkErr.Err)
	}
	return err
}

func (t *tree) applyEntry(header *tar.Header, content io.Reader) error {
	if err := t.countEntry(); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := cleanPath(header.Name)
	if err != nil {
		return err
	}
	if name == "." {
		return t.applyTop(header)
	}
	if isWhiteout(name) {
		return t.applyWhiteout(name)
	}
	if err := t.enterParent(path.Dir(name)); err != nil {
		return err
	}
	base := path.Base(name)
	t.written.add(t.parent.pathOf(base))
	return t.createEntry(base, header, content)
}

func (t *tree) countEntry() error {
	t.entries++
	if t.entries > t.maxEntries {
		return limitError("the image has more than the limit of %d files", t.maxEntries)
	}
	return nil
}

// applyTop takes only the time from an entry for the top directory, which must stay open to the sandbox's user.
func (t *tree) applyTop(header *tar.Header) error {
	if header.Typeflag != tar.TypeDir {
		return invalidImageError("the root of the image is not a directory")
	}
	if err := t.leaveParent(); err != nil {
		return err
	}
	return t.top.Chtimes(".", header.ModTime, header.ModTime)
}

// enterParent makes the named directory the parent of the next entries, and creates it if the layer only implies it.
func (t *tree) enterParent(name string) error {
	if t.parent != nil && t.parent.name == name {
		return nil
	}
	if err := t.leaveParent(); err != nil {
		return err
	}
	walk := resolver{top: t.top, followLinks: true, create: t.createImpliedDir}
	dir, err := walk.open(name)
	if err != nil {
		return err
	}
	info, err := dir.Stat(".")
	if err != nil {
		_ = dir.Close()
		return err
	}
	t.parent = &parentDir{directory: dir, name: name, modified: info.ModTime()}
	for above := dir.path; above != "."; above = path.Dir(above) {
		t.written.add(above)
	}
	return nil
}

// leaveParent gives the parent directory its time back, and closes it.
func (t *tree) leaveParent() error {
	parent := t.parent
	if parent == nil {
		return nil
	}
	t.parent = nil
	defer parent.Close()
	return parent.Chtimes(".", time.Time{}, parent.modified)
}

func (t *tree) createImpliedDir(parent directory, name string) error {
	if err := t.countEntry(); err != nil {
		return err
	}
	return parent.keepingTime(func() error {
		if err := parent.Mkdir(name, 0o700); err != nil {
			return err
		}
		return parent.Chmod(name, 0o755)
	})
}
