package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// maxReadSize bounds the file that readFile returns. It is enough for an /etc/passwd with about 10,000 accounts.
const maxReadSize = 1 << 20

// containerName returns the name of a sandbox's container. The name is known before the container exists,
// so that even a create request that was never answered can be undone.
func containerName(id provider.ID) string { return "parallel-cc-" + string(id) }

// containerService makes the requests that concern containers.
type containerService struct {
	api    *apiClient
	labels labelPrefix
}

// inspect describes a sandbox's container. In the result, State and Config are never nil.
func (s containerService) inspect(ctx context.Context, id provider.ID) (container.InspectResponse, error) {
	found, err := s.inspectByName(ctx, containerName(id))
	switch {
	case cerrdefs.IsNotFound(err):
		return found, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	case err != nil:
		return found, err
	case !isComplete(found):
		return found, errors.New("the container engine returned an incomplete description of the container")
	}
	return found, nil
}

// inspectByName describes any container, and returns the engine's response unchecked.
func (s containerService) inspectByName(ctx context.Context, name string) (container.InspectResponse, error) {
	return callForResult(ctx, s.api, func(ctx context.Context) (container.InspectResponse, error) {
		return s.api.sdk.ContainerInspect(ctx, name)
	})
}

func isComplete(found container.InspectResponse) bool {
	return found.ContainerJSONBase != nil && found.State != nil && found.Config != nil
}

// stateOf translates the status of a Docker or Podman container.
func stateOf(status string) provider.State {
	switch status {
	case "created", "configured", "initialized":
		return provider.Created
	case "running", "restarting":
		return provider.Running
	case "paused":
		return provider.Paused
	}
	return provider.Stopped
}

// list returns the sandboxes whose containers match filter.
func (s containerService) list(ctx context.Context, filter filters.Args) ([]provider.Instance, error) {
	all, err := callForResult(ctx, s.api, func(ctx context.Context) ([]container.Summary, error) {
		return s.api.sdk.ContainerList(ctx, container.ListOptions{All: true, Filters: filter})
	})
	if err != nil {
		return nil, err
	}
	var instances []provider.Instance
	for _, c := range all {
		id := provider.ID(c.Labels[s.labels.sessionKey()])
		// The name must match too, because an image committed from a sandbox passes its labels on to other containers.
		if id.Validate() == nil && len(c.Names) > 0 && c.Names[0] == "/"+containerName(id) {
			instances = append(instances, provider.Instance{
				ID:       id,
				Handle:   c.ID,
				State:    stateOf(c.State),
				Removing: c.State == container.StateRemoving,
			})
		}
	}
	return instances, nil
}

func (s containerService) start(ctx context.Context, name string) error {
	err := s.api.call(ctx, func(ctx context.Context) error {
		return s.api.sdk.ContainerStart(ctx, name, container.StartOptions{})
	})
	if err == nil {
		return nil
	}
	if isMountRefusal(err) {
		return mountRefusalError(err)
	}
	message := err.Error()
	if strings.Contains(message, provider.GuestPath) && strings.Contains(message, "permission denied") {
		err = hint.With(err,
			"the state directory may be on a noexec file system; set PARALLEL_CC_HOME to a directory on another one")
	}
	return fmt.Errorf("start the container: %w", err)
}

// remove kills and removes a container, with its anonymous volumes. It succeeds if the container does not exist.
func (s containerService) remove(ctx context.Context, name string) error {
	return s.api.call(ctx, func(ctx context.Context) error {
		err := s.api.sdk.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
		switch {
		case cerrdefs.IsNotFound(err):
			return nil
		case cerrdefs.IsConflict(err):
			// The engine itself, or another process, is already removing the container.
			return s.wait(ctx, name, container.WaitConditionRemoved)
		}
		return err
	})
}

// wait blocks until a container meets the condition or no longer exists. It has no timeout but that of ctx.
func (s containerService) wait(ctx context.Context, name string, condition container.WaitCondition) error {
	results, failures := s.api.sdk.ContainerWait(ctx, name, condition)
	select {
	case result := <-results:
		if result.Error != nil && result.Error.Message != "" {
			return errors.New(result.Error.Message)
		}
		return nil
	case err := <-failures:
		if cerrdefs.IsNotFound(err) {
			return nil
		}
		return err
	}
}

// extract unpacks a tar archive into a directory of a container.
func (s containerService) extract(ctx context.Context, name, dir string, archive []byte) error {
	return s.api.call(ctx, func(ctx context.Context) error {
		return s.api.sdk.CopyToContainer(ctx, name, dir, bytes.NewReader(archive), container.CopyToContainerOptions{})
	})
}

func (s containerService) stat(ctx context.Context, name, path string) (container.PathStat, error) {
	return callForResult(ctx, s.api, func(ctx context.Context) (container.PathStat, error) {
		return s.api.sdk.ContainerStatPath(ctx, name, path)
	})
}

// readFile returns the content of a small file in a container, or "" if the file does not exist. It follows a link.
func (s containerService) readFile(ctx context.Context, name, path string) (string, error) {
	return callForResult(ctx, s.api, func(ctx context.Context) (string, error) {
		stat, err := s.api.sdk.ContainerStatPath(ctx, name, path)
		if cerrdefs.IsNotFound(err) {
			return "", nil
		}
		// Any other failure of the stat is left for the copy to report.
		if stat.Mode&os.ModeSymlink != 0 {
			path = stat.LinkTarget
		}
		archive, _, err := s.api.sdk.CopyFromContainer(ctx, name, path)
		if cerrdefs.IsNotFound(err) {
			return "", nil
		}
		if err != nil {
			return "", err
		}
		defer archive.Close()
		return readFirstEntry(tar.NewReader(archive), path)
	})
}

// readFirstEntry returns the content of the first file in an archive. path names that file in errors.
func readFirstEntry(archive *tar.Reader, path string) (string, error) {
	entry, err := archive.Next()
	if err != nil {
		return "", err
	}
	if entry.Size > maxReadSize {
		return "", fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	content, err := io.ReadAll(archive)
	return string(content), err
}
