package docker

import (
	"context"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/registry"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// noteLabel holds the note of a template's image, in base64, which needs no quoting in a Dockerfile instruction.
// The key does not use the configured label prefix, because other users of a shared template must find it.
const noteLabel = "parallel-cc.template"

// layerTimeout is the timeout of a request that reads every file of a container.
const layerTimeout = 30 * time.Minute

// imageStore implements provider.ImageStore.
type imageStore struct{ connector *connector }

// connectForImage connects, for an operation that changes or shares the named image, which must be a template's.
func (s imageStore) connectForImage(ctx context.Context, name string) (*engine, error) {
	if !provider.IsTemplateImage(name) {
		return nil, fmt.Errorf("%s is not the image of a template", name)
	}
	return s.connector.connect(ctx)
}

// Changes lists the paths outside mounts that differ from the sandbox's image.
func (s imageStore) Changes(ctx context.Context, id provider.ID) (written, deleted []string, err error) {
	e, err := s.connector.connectFor(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if err := checkImageExists(ctx, e, id); err != nil {
		return nil, nil, err
	}
	var changes []container.FilesystemChange
	err = e.api.callWithin(ctx, layerTimeout, func(ctx context.Context) (err error) {
		changes, err = e.api.sdk.ContainerDiff(ctx, containerName(id))
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, change := range changes {
		if change.Kind == container.ChangeDelete {
			deleted = append(deleted, change.Path)
		} else {
			written = append(written, change.Path)
		}
	}
	return written, deleted, nil
}

// checkImageExists returns an error if the engine has deleted a sandbox's image, to which the sandbox's changes would
// have to be added. The containerd image store can do that even while the sandbox runs.
func checkImageExists(ctx context.Context, e *engine, id provider.ID) error {
	found, err := e.containers.inspect(ctx, id)
	if err != nil {
		return err
	}
	_, present, err := e.images.find(ctx, found.Image)
	if err != nil || present {
		return err
	}
	message := fmt.Sprintf("the image %s was rebuilt, replaced or removed after the sandbox was created, "+
		"and the container engine no longer has the old one", found.Config.Image)
	return hint.New(message, "create a new sandbox with --keep, repeat the setup there, and capture that sandbox")
}

// Commit makes an image of a sandbox's container.
func (s imageStore) Commit(ctx context.Context, id provider.ID, name, note string) error {
	e, err := s.connectForImage(ctx, name)
	if err != nil {
		return err
	}
	options := commitOptions(e, name, note)
	return e.api.callWithin(ctx, layerTimeout, func(ctx context.Context) error {
		_, err := e.api.sdk.ContainerCommit(ctx, containerName(id), options)
		return err
	})
}

// commitOptions overrides the sandbox's entry point, command, stop signal and labels.
// The engine would copy whatever is left unset from the container into the image.
func commitOptions(e *engine, name, note string) container.CommitOptions {
	labels := map[string]string{noteLabel: base64.RawURLEncoding.EncodeToString([]byte(note))}
	for key := range e.labels.forSandbox(provider.Spec{}) {
		labels[key] = ""
	}
	options := container.CommitOptions{
		Reference: name,
		Config: &container.Config{
			Entrypoint: []string{},
			Cmd:        []string{"sh"},
			StopSignal: "SIGTERM",
			Labels:     labels,
		},
	}
	if e.api.podman {
		// Podman ignores Config, and accepts only one entry in Changes.
		instructions := "ENTRYPOINT []\nCMD [\"sh\"]\nSTOPSIGNAL SIGTERM"
		for key, value := range labels {
			instructions += fmt.Sprintf("\nLABEL %s=%q", key, value)
		}
		options.Changes = []string{instructions}
	}
	return options
}

// RemoveImage removes a template's image, and the images of deleted templates that only it still needed.
func (s imageStore) RemoveImage(ctx context.Context, name string) error {
	e, err := s.connectForImage(ctx, name)
	if err != nil {
		return err
	}
	image, _, _ := e.images.find(ctx, name)
	if err := e.images.remove(ctx, name); err != nil {
		return err
	}
	removeDeletedTemplates(ctx, e.images, image.parent)
	return nil
}

// removeDeletedTemplates removes an image and then its ancestors, for as long as they are templates without a name.
// The engine keeps the image of a deleted template while a template that was captured from it exists.
func removeDeletedTemplates(ctx context.Context, images *imageService, id string) {
	for id != "" {
		image, _, _ := images.find(ctx, id)
		if image.encodedNote == "" || image.tagged {
			return
		}
		if err := images.remove(ctx, id); err != nil {
			return
		}
		id = image.parent
	}
}

// Publish pushes a template's image. The image has the remote name only during the push.
func (s imageStore) Publish(ctx context.Context, name string, to provider.Remote) error {
	e, err := s.connectForImage(ctx, name)
	if err != nil {
		return err
	}
	if _, err := e.images.ensure(ctx, name, provider.PullNever); err != nil {
		return err
	}
	return e.images.registry.withLogin(ctx, to, func(login registry.AuthConfig) error {
		if err := e.images.tag(ctx, name, to.Image); err != nil {
			return hint.With(err, "check the names of the registry and the repository")
		}
		// If the removal fails, the extra name does no harm.
		defer func() { _ = e.images.remove(ctx, to.Image) }()
		return e.images.registry.push(ctx, to.Image, login)
	})
}

// Fetch pulls a template's image, gives it the local name, and returns its note.
func (s imageStore) Fetch(ctx context.Context, from provider.Remote, name string) (note string, err error) {
	e, err := s.connectForImage(ctx, name)
	if err != nil {
		return "", err
	}
	_, pulledByUser, _ := e.images.find(ctx, from.Image)
	err = e.images.registry.withLogin(ctx, from, func(login registry.AuthConfig) error {
		return e.images.registry.pull(ctx, from.Image, login)
	})
	if err != nil {
		return "", err
	}
	if !pulledByUser {
		defer func() { _ = e.images.remove(ctx, from.Image) }()
	}
	image, _, err := e.images.find(ctx, from.Image)
	if err != nil {
		return "", err
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(image.encodedNote)
	if len(decoded) == 0 {
		return "", hint.New(from.Image+" is an ordinary image, not a template",
			"run in it with `parallel-cc sandbox-run --image "+from.Image+"`")
	}
	return string(decoded), e.images.tag(ctx, from.Image, name)
}
