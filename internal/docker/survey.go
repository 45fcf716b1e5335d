package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

const (
	surveyVersion = 1
	// maxAccountFile is room for some 10,000 accounts.
	maxAccountFile = 1 << 20
)

// survey is what we need to know of the files in an image.
type survey struct {
	Version  int
	Accounts accounts
	LacksTmp bool
}

// surveyImage looks into an image once, and remembers it by its id.
func (p *Provider) surveyImage(ctx context.Context, e *engine, spec provider.Spec, imageID string) (survey, error) {
	file := filepath.Join(p.options.Dir, "images", filepath.Base(strings.TrimPrefix(imageID, "sha256:"))+".json")
	var s survey
	if content, err := os.ReadFile(file); err == nil && json.Unmarshal(content, &s) == nil && s.Version == surveyVersion {
		return s, nil
	}
	s = survey{Version: surveyVersion}
	err := p.withIdleContainer(ctx, e, spec, &container.HostConfig{}, func(name string) error {
		tmp, tmpErr := ask(ctx, e, func(ctx context.Context) (container.PathStat, error) { return e.ContainerStatPath(ctx, name, "/tmp") })
		if tmpErr != nil && !cerrdefs.IsNotFound(tmpErr) { // or a passing fault would be remembered as the image's
			return tmpErr
		}
		s.LacksTmp = tmp.Mode.Perm() != 0o777
		passwd, passwdErr := e.readFile(ctx, name, "/etc/passwd")
		group, groupErr := e.readFile(ctx, name, "/etc/group")
		s.Accounts = accounts{table(passwd), table(group)}
		return errors.Join(passwdErr, groupErr)
	})
	if err != nil {
		return s, fmt.Errorf("look into the image %s: %w", spec.Image, err)
	}
	content, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	return s, fsutil.WriteVolatile(file, content, 0o600)
}

// withIdleContainer lends a container that is never started. It has the name
// and labels of the sandbox to come, so whatever would clean up the one cleans
// up the other.
func (p *Provider) withIdleContainer(ctx context.Context, e *engine, spec provider.Spec, host *container.HostConfig, use func(name string) error) error {
	spec.Keep = false
	host.NetworkMode = provider.NetworkNone
	config := &container.Config{Image: spec.Image, Entrypoint: []string{guestPath}, NetworkDisabled: true, Labels: p.labels().of(spec)}
	if _, err := p.createContainer(ctx, e, spec.ID, config, host); err != nil {
		return err
	}
	name := containerName(spec.ID)
	return errors.Join(use(name), e.remove(ctx, name))
}

// readFile returns a small file of a container, or "" if there is none.
func (e *engine) readFile(ctx context.Context, name, path string) (string, error) {
	return ask(ctx, e, func(ctx context.Context) (string, error) {
		stat, err := e.ContainerStatPath(ctx, name, path)
		if cerrdefs.IsNotFound(err) {
			return "", nil
		}
		if err == nil && stat.Mode&os.ModeSymlink != 0 {
			path = stat.LinkTarget
		}
		body, _, err := e.CopyFromContainer(ctx, name, path)
		if cerrdefs.IsNotFound(err) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		defer body.Close()
		archive := tar.NewReader(body)
		entry, err := archive.Next()
		if err != nil {
			return "", err
		}
		if entry.Size > maxAccountFile {
			return "", fmt.Errorf("%s is over the limit of 1 MiB", path)
		}
		content, err := io.ReadAll(archive)
		return string(content), err
	})
}
