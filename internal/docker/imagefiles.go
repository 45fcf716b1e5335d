package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/fsutil"
)

// imageFilesVersion is the version of the stored form of imageFiles. A file with another version is ignored.
const imageFilesVersion = 2

// imageFiles is what the provider needs to know about the files in an image. It is cached as JSON.
type imageFiles struct {
	Version  int
	Accounts accounts.Files
	// LacksTmp means that the image has no /tmp that everyone can write.
	LacksTmp bool
	// LacksZones means that the image has no time zone data.
	LacksZones bool
}

// loadImageFiles returns the imageFiles of a sandbox's image. Reading them takes a temporary container,
// so they are cached by the image's id. If there is such a container, readMore gets to use it too.
func loadImageFiles(
	ctx context.Context, creator containerCreator, cache cacheDir, imageID string,
	readMore func(ctx context.Context, containerName string) error,
) (imageFiles, error) {
	cacheFile := cache.imageFiles(imageID)
	if files, ok := readCachedImageFiles(cacheFile); ok {
		return files, nil
	}
	var files imageFiles
	err := creator.withTemporary(ctx, container.HostConfig{}, func(name string) (err error) {
		if err := readMore(ctx, name); err != nil {
			return err
		}
		files, err = readImageFiles(ctx, creator.engine.containers, name)
		return err
	})
	if err != nil {
		return imageFiles{}, fmt.Errorf("read the users and groups of the image %s: %w", creator.spec.Image, err)
	}
	content, err := json.Marshal(files)
	if err != nil {
		return imageFiles{}, err
	}
	return files, fsutil.WriteVolatile(cacheFile, content, 0o600)
}

func readCachedImageFiles(cacheFile string) (imageFiles, bool) {
	content, err := os.ReadFile(cacheFile)
	if err != nil {
		return imageFiles{}, false
	}
	var files imageFiles
	if err := json.Unmarshal(content, &files); err != nil {
		return imageFiles{}, false
	}
	return files, files.Version == imageFilesVersion
}

// readImageFiles reads the imageFiles from a container that has never been started.
func readImageFiles(ctx context.Context, containers containerService, name string) (imageFiles, error) {
	tmp, err := containers.stat(ctx, name, "/tmp")
	// Any other error must be returned, or a transient fault would be cached as a missing /tmp.
	if err != nil && !cerrdefs.IsNotFound(err) {
		return imageFiles{}, err
	}
	// Some images keep the directory of the zones, with nothing but UTC in it.
	_, err = containers.stat(ctx, name, "/usr/share/zoneinfo/Europe/London")
	lacksZones := cerrdefs.IsNotFound(err)
	if err != nil && !lacksZones {
		return imageFiles{}, err
	}
	passwd, passwdErr := containers.readFile(ctx, name, "/etc/passwd")
	group, groupErr := containers.readFile(ctx, name, "/etc/group")
	if err := errors.Join(passwdErr, groupErr); err != nil {
		return imageFiles{}, err
	}
	return imageFiles{
		Version:    imageFilesVersion,
		Accounts:   accounts.Files{Passwd: accounts.File(passwd), Group: accounts.File(group)},
		LacksTmp:   tmp.Mode.Perm() != 0o777,
		LacksZones: lacksZones,
	}, nil
}
