package docker

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// noteLabel has no prefix of the user's choosing, since others must find it.
const noteLabel = "parallel-cc.template"

// layerTimeout allows for a request that reads every file of a container.
const layerTimeout = 30 * time.Minute

// ownImage connects, for an image that we may change.
func (p *Provider) ownImage(ctx context.Context, name string) (*engine, error) {
	if !provider.IsTemplateImage(name) {
		return nil, fmt.Errorf("%s is not the image of a template", name)
	}
	return p.connect(ctx)
}

// Changes implements provider.ImageStore.
func (p *Provider) Changes(ctx context.Context, id provider.ID) (written, deleted []string, err error) {
	e, err := p.reach(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	var changes []container.FilesystemChange
	err = e.callWithin(ctx, layerTimeout, func(ctx context.Context) (err error) {
		changes, err = e.ContainerDiff(ctx, containerName(id))
		return err
	})
	for _, change := range changes {
		if change.Kind == container.ChangeDelete {
			deleted = append(deleted, change.Path)
		} else {
			written = append(written, change.Path)
		}
	}
	return written, deleted, err
}

// Commit implements provider.ImageStore. What it leaves unset, the engine would
// take from the container, and so from our own settings.
func (p *Provider) Commit(ctx context.Context, id provider.ID, name, note string) error {
	e, err := p.ownImage(ctx, name)
	if err != nil {
		return err
	}
	// In base64, which needs no quoting in an instruction.
	labels := map[string]string{noteLabel: base64.RawURLEncoding.EncodeToString([]byte(note))}
	for key := range p.labels().of(provider.Spec{}) {
		labels[key] = ""
	}
	options := container.CommitOptions{Reference: name, Config: &container.Config{Entrypoint: []string{}, Cmd: []string{"sh"}, StopSignal: "SIGTERM", Labels: labels}}
	if e.podman { // which takes no Config, and only one change
		options.Changes = []string{"ENTRYPOINT []\nCMD [\"sh\"]\nSTOPSIGNAL SIGTERM"}
		for key, value := range labels {
			options.Changes[0] += fmt.Sprintf("\nLABEL %s=%q", key, value)
		}
	}
	return e.callWithin(ctx, layerTimeout, func(ctx context.Context) error {
		_, err := e.ContainerCommit(ctx, containerName(id), options)
		return err
	})
}

// RemoveImage implements provider.ImageStore.
func (p *Provider) RemoveImage(ctx context.Context, name string) error {
	e, err := p.ownImage(ctx, name)
	if err != nil {
		return err
	}
	removed, _, _ := e.findImage(ctx, name)
	if err := e.untag(ctx, name); err != nil {
		return err
	}
	// A template that this one was captured from may have been deleted, and have stayed for its sake.
	for parent := removed.parent; parent != ""; {
		found, _, _ := e.findImage(ctx, parent)
		if found.note == "" || found.tagged || e.untag(ctx, parent) != nil {
			break
		}
		parent = found.parent
	}
	return nil
}

// untag never prunes: the image's parent may be a base that has no tag.
func (e *engine) untag(ctx context.Context, name string) error {
	_, err := ask(context.WithoutCancel(ctx), e, func(ctx context.Context) ([]image.DeleteResponse, error) {
		return e.ImageRemove(ctx, name, image.RemoveOptions{})
	})
	switch {
	case cerrdefs.IsNotFound(err):
		return nil
	case cerrdefs.IsConflict(err):
		return hint.With(fmt.Errorf("its image is in use: %w", err), "end the sandboxes, and delete the templates, that were made from it")
	}
	return err
}

func (e *engine) tag(ctx context.Context, from, to string) error {
	return e.call(ctx, func(ctx context.Context) error { return e.ImageTag(ctx, from, to) })
}

// Publish implements provider.ImageStore.
func (p *Provider) Publish(ctx context.Context, name string, to provider.Remote) error {
	e, err := p.ownImage(ctx, name)
	if err == nil {
		_, err = p.ensureImage(ctx, e, name, provider.PullNever)
	}
	if err != nil {
		return err
	}
	return e.withRemote(ctx, to, func(auth registry.AuthConfig) error {
		if err := e.tag(ctx, name, to.Image); err != nil {
			return hint.With(err, "check the registry's and the repository's names")
		}
		defer func() { _ = e.untag(ctx, to.Image) }() // a spare name is no harm
		e.log.Infof("pushing %s", to.Image)
		return e.transfer(ctx, auth, func(login string) (io.ReadCloser, error) {
			return e.ImagePush(ctx, to.Image, image.PushOptions{RegistryAuth: login})
		})
	})
}

// Fetch implements provider.ImageStore.
func (p *Provider) Fetch(ctx context.Context, from provider.Remote, name string) (note string, err error) {
	e, err := p.ownImage(ctx, name)
	if err != nil {
		return "", err
	}
	_, had, _ := e.findImage(ctx, from.Image)
	if err := e.withRemote(ctx, from, func(auth registry.AuthConfig) error { return e.download(ctx, from.Image, auth) }); err != nil {
		return "", err
	}
	if !had { // one that the user pulled is theirs
		defer func() { _ = e.untag(ctx, from.Image) }()
	}
	found, _, err := e.findImage(ctx, from.Image)
	decoded, _ := base64.RawURLEncoding.DecodeString(found.note)
	if err == nil && len(decoded) == 0 {
		err = hint.New(from.Image+" is an image, but not a template", "use it with --image")
	}
	if err == nil {
		err = e.tag(ctx, from.Image, name)
	}
	return string(decoded), err
}

// withRemote sorts the failures of a push or a pull into the three that a user can act on.
func (e *engine) withRemote(ctx context.Context, remote provider.Remote, use func(registry.AuthConfig) error) error {
	named, err := reference.ParseNormalizedNamed(remote.Image)
	if err != nil {
		return hint.New(remote.Image+" is not an image name", "check the registry's and the repository's names, which are in lower case")
	}
	auth := registry.AuthConfig{Username: remote.User, Password: remote.Password, ServerAddress: reference.Domain(named)}
	if remote.User == "" {
		auth = e.login(named)
	}
	if err = use(auth); err == nil || hint.Of(err) != "" || ctx.Err() != nil {
		return err
	}
	kind, remedy := classify(err, named), pullRemedy(err, named)
	if remote.User != "" && errors.Is(kind, provider.ErrNotAllowed) {
		remedy = "correct the login in the environment, or unset it to use `docker login`"
	}
	return hint.With(fmt.Errorf("%w: %s (%w)", kind, remote.Image, err), remedy)
}
