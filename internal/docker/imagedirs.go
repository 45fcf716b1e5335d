package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/fsutil"
)

const (
	// imageDirsVersion is the version of the stored form of imageDirs. A file with another version is ignored.
	imageDirsVersion = 1
	// maxImageDirs bounds the paths that are remembered for one image.
	maxImageDirs = 200
)

// dirState says what an image has at a path.
type dirState string

const (
	dirMissing dirState = "missing"
	dirEmpty   dirState = "empty"
	dirInUse   dirState = "in-use"
	// notADir is a file or a symbolic link.
	notADir dirState = "other"
)

// imageDir describes one path of an image.
type imageDir struct {
	State    dirState
	Mode     fs.FileMode
	UID, GID int
}

// imageDirs holds what an image has on the way to some paths. Finding that out takes a temporary container, so it is
// cached as JSON. One entry, such as a missing /Users, usually answers for all of a user's checkouts.
type imageDirs struct {
	Version int
	Dirs    map[string]imageDir
}

// at describes a path whose parent is a directory of the image, and reports whether the path has been looked up.
func (d imageDirs) at(name string) (imageDir, bool) {
	if d.Dirs[path.Dir(name)].State == dirEmpty {
		return imageDir{State: dirMissing}, true
	}
	dir, known := d.Dirs[name]
	return dir, known
}

// nextUnknown returns the first path on the way to one of the targets that has yet to be looked up, or "".
func (d imageDirs) nextUnknown(targets []string) string {
	for _, target := range targets {
		for _, name := range pathsDownTo(target) {
			dir, known := d.at(name)
			if !known {
				return name
			}
			if dir.State == dirMissing || dir.State == notADir {
				break
			}
		}
	}
	return ""
}

// pathsDownTo returns /a, /a/b and /a/b/c for /a/b/c.
func pathsDownTo(target string) []string {
	var names []string
	name := ""
	for element := range strings.SplitSeq(strings.TrimPrefix(target, "/"), "/") {
		name += "/" + element
		names = append(names, name)
	}
	return names
}

// imageDirsReader completes the imageDirs of a sandbox's image for some paths.
type imageDirsReader struct {
	creator   containerCreator
	cacheFile string
	targets   []string
	dirs      imageDirs
}

func newImageDirsReader(creator containerCreator, cache cacheDir, imageID string, targets []string) *imageDirsReader {
	cacheFile := strings.TrimSuffix(cache.imageFiles(imageID), ".json") + "-dirs.json"
	return &imageDirsReader{creator: creator, cacheFile: cacheFile, targets: targets, dirs: readImageDirs(cacheFile)}
}

func readImageDirs(cacheFile string) imageDirs {
	empty := imageDirs{Version: imageDirsVersion, Dirs: map[string]imageDir{}}
	content, err := os.ReadFile(cacheFile)
	if err != nil {
		return empty
	}
	var dirs imageDirs
	if err := json.Unmarshal(content, &dirs); err != nil {
		return empty
	}
	if dirs.Version != imageDirsVersion || dirs.Dirs == nil || len(dirs.Dirs) > maxImageDirs {
		return empty
	}
	return dirs
}

// load returns the imageDirs, and creates a temporary container only if some path is still unknown.
func (r *imageDirsReader) load(ctx context.Context) (imageDirs, error) {
	if r.dirs.nextUnknown(r.targets) == "" {
		return r.dirs, nil
	}
	read := func(containerName string) error { return r.readFrom(ctx, containerName) }
	if err := r.creator.withTemporary(ctx, container.HostConfig{}, read); err != nil {
		return imageDirs{}, fmt.Errorf("read the directories of the image %s: %w", r.creator.spec.Image, err)
	}
	return r.dirs, nil
}

// readFrom looks up the unknown paths in a container that has never been started.
func (r *imageDirsReader) readFrom(ctx context.Context, containerName string) error {
	for name := r.dirs.nextUnknown(r.targets); name != ""; name = r.dirs.nextUnknown(r.targets) {
		dir, err := r.creator.engine.containers.describeDir(ctx, containerName, name)
		if err != nil {
			return err
		}
		r.dirs.Dirs[name] = dir
	}
	content, err := json.Marshal(r.dirs)
	if err != nil {
		return err
	}
	return fsutil.WriteVolatile(r.cacheFile, content, 0o600)
}

// describeDir reads only the start of a path's archive, which gives the owner and shows whether a directory is empty.
func (s containerService) describeDir(ctx context.Context, containerName, name string) (imageDir, error) {
	return callForResult(ctx, s.api, func(ctx context.Context) (imageDir, error) {
		content, stat, err := s.api.sdk.CopyFromContainer(ctx, containerName, name)
		if cerrdefs.IsNotFound(err) {
			return imageDir{State: dirMissing}, nil
		}
		if err != nil {
			return imageDir{}, err
		}
		defer content.Close()
		// Podman follows a link, and gives the path that it reached as the link's target.
		isLink := stat.LinkTarget != "" && path.Clean(stat.LinkTarget) != name
		if isLink || !stat.Mode.IsDir() {
			return imageDir{State: notADir}, nil
		}
		return describeArchivedDir(tar.NewReader(content))
	})
}

func describeArchivedDir(archive *tar.Reader) (imageDir, error) {
	header, err := archive.Next()
	if err != nil {
		return imageDir{}, err
	}
	dir := imageDir{State: dirInUse, Mode: header.FileInfo().Mode().Perm(), UID: header.Uid, GID: header.Gid}
	_, err = archive.Next()
	if errors.Is(err, io.EOF) {
		dir.State = dirEmpty
		return dir, nil
	}
	return dir, err
}
