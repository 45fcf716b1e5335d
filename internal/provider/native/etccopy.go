//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/rootfs"
	"parallel-cc/internal/tunnel"
)

// etcCopy is a copy of an image's /etc, made of hard links, that has the mount points which every sandbox needs there.
// Almost every image lacks one of them, so without the copy a read-only root would need a mount for each entry of /etc.
type etcCopy struct {
	// dir is the host directory, and target is the path in the image to which /etc leads.
	dir, target string
}

// etcCopyName is the name of the copy among the image's derived files. It must change if etcMountPoints does.
const etcCopyName = "etc-v1"

func etcMountPoints() []mountPoint {
	points := []mountPoint{{Path: path.Base(tunnel.ZoneDir), Kind: dirKind}}
	for _, name := range []string{passwdFile, groupFile, hostsFile, resolverFile} {
		points = append(points, mountPoint{Path: name, Kind: fileKind})
	}
	return points
}

// ensureEtcCopy returns the image's etcCopy, and makes it on first use. It only saves time, so it returns the zero
// value if it cannot be made.
func ensureEtcCopy(image rootfs.Image) (etcCopy, error) {
	tree := imageTree(image.Root)
	target, err := tree.resolve("/etc")
	if err != nil || target == "/" || !tree.hasDir(target) {
		return etcCopy{}, err
	}
	etc := etcCopy{dir: image.DerivedPath(etcCopyName), target: target}
	if fsutil.IsDir(etc.dir) {
		return etc, nil
	}
	partial, err := os.MkdirTemp(filepath.Dir(etc.dir), etcCopyName+".partial-")
	if err != nil {
		return etcCopy{}, err
	}
	defer fsutil.RemoveAll(partial) //nolint:errcheck // What is left goes when the image is pruned.
	if err := errors.Join(linkTree(tree.hostPath(target), partial), addEtcMountPoints(partial)); err != nil {
		return etcCopy{}, err
	}
	// The rename fails if another run has finished first.
	if err := os.Rename(partial, etc.dir); err != nil && !fsutil.IsDir(etc.dir) {
		return etcCopy{}, err
	}
	return etc, nil
}

// linkTree fills the directory to with hard links to the files below from. It follows no symbolic link.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, _ := fsutil.Below(from, file)
		copied := filepath.Join(to, relative)
		if !entry.IsDir() {
			// On Linux, this links a symbolic link itself.
			return os.Link(file, copied) //nolint:gosec // An unpacked image never changes.
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return errors.Join(os.MkdirAll(copied, ownerAccess), os.Chmod(copied, info.Mode()))
	})
}

func addEtcMountPoints(dir string) error {
	for _, point := range etcMountPoints() {
		file := filepath.Join(dir, point.Path)
		if info, _ := os.Lstat(file); point.Kind.accepts(info) {
			continue
		}
		err := os.RemoveAll(file)
		if err != nil {
			return err
		}
		if point.Kind == dirKind {
			err = os.Mkdir(file, 0o755)
		} else {
			err = os.WriteFile(file, nil, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
