package docker

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// imageInfo is the part of an image's metadata that the provider uses.
type imageInfo struct {
	id string
	// arch is a value of runtime.GOARCH.
	arch string
	// setsUser means that the image has the environment variable USER.
	setsUser bool
	volumes  []string
	// parent is the id of the image from which this one was committed.
	parent string
	// tagged means that the image has a name.
	tagged bool
	// encodedNote is the value of noteLabel, which only the image of a template has.
	encodedNote string
}

// imageService finds, builds and names the engine's images.
type imageService struct {
	api      *apiClient
	registry registryService
	cache    cacheDir
	// buildContext and baseImage are those of Options.
	buildContext fs.FS
	baseImage    string
}

// find describes an image, and reports whether the engine has it.
func (s *imageService) find(ctx context.Context, name string) (info imageInfo, present bool, err error) {
	found, err := callForResult(ctx, s.api, func(ctx context.Context) (image.InspectResponse, error) {
		return s.api.sdk.ImageInspect(ctx, name)
	})
	switch {
	case cerrdefs.IsNotFound(err):
		return imageInfo{}, false, nil
	case err != nil:
		return imageInfo{}, false, err
	case found.Os != "linux":
		return imageInfo{}, false, hint.New(fmt.Sprintf("the image %s is built for %s", name, found.Os),
			"use a Linux image")
	}
	return newImageInfo(found), true, nil
}

func newImageInfo(found image.InspectResponse) imageInfo {
	info := imageInfo{
		id:     found.ID,
		arch:   goArch(found.Architecture),
		parent: found.Parent, //nolint:staticcheck // The engine still sets it for an image that it committed.
		tagged: len(found.RepoTags) > 0,
	}
	if found.Config == nil {
		return info
	}
	info.setsUser = slices.ContainsFunc(found.Config.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "USER=")
	})
	info.encodedNote = found.Config.Labels[noteLabel]
	for dir := range found.Config.Volumes {
		info.volumes = append(info.volumes, path.Clean(dir))
	}
	return info
}

// ensure describes an image, and first pulls or builds it if the policy calls for that.
func (s *imageService) ensure(ctx context.Context, name string, policy provider.Pull) (imageInfo, error) {
	info, present, err := s.find(ctx, name)
	if err != nil {
		return imageInfo{}, err
	}
	switch {
	case provider.IsTemplateImage(name) && !present:
		return imageInfo{}, hint.New("the container engine does not have the template's image "+name,
			"delete the template, then capture or fetch it again")
	case provider.IsTemplateImage(name):
		return info, nil
	case policy == provider.PullAlways && provider.IsDefaultImage(name):
		return imageInfo{}, hint.New("--pull always cannot be used with the default image, which is built locally",
			"rebuild it with `parallel-cc image build --pull --no-cache`")
	case present && policy != provider.PullAlways:
		return info, nil
	case policy == provider.PullNever:
		return imageInfo{}, missingImageError(name)
	case provider.IsDefaultImage(name):
		err = buildDefaultImageOnce(ctx, s)
	default:
		err = s.registry.pullWithStoredLogin(ctx, name)
	}
	if err != nil {
		return imageInfo{}, err
	}
	return s.findNew(ctx, name)
}

// findNew describes an image that the engine has just pulled or built.
func (s *imageService) findNew(ctx context.Context, name string) (imageInfo, error) {
	info, present, err := s.find(ctx, name)
	if err != nil {
		return imageInfo{}, err
	}
	if !present {
		return imageInfo{}, fmt.Errorf("the container engine reported success, but does not have the image %s", name)
	}
	return info, nil
}

// missingImageError is the error for an image that is missing and may not be pulled.
func missingImageError(name string) error {
	remedy := "use --pull missing, or run `docker pull " + name + "`"
	if provider.IsDefaultImage(name) {
		remedy = "run `parallel-cc image build`"
	}
	message := fmt.Sprintf("the container engine does not have the image %s, and pulling is set to never", name)
	return hint.New(message, remedy)
}

func (s *imageService) tag(ctx context.Context, from, to string) error {
	return s.api.call(ctx, func(ctx context.Context) error { return s.api.sdk.ImageTag(ctx, from, to) })
}

// remove removes a name, and the image too if it has no other name. It is cleanup, so it runs even if ctx has ended.
// It never prunes parents, because the parent may be a base image of the user's that has no tag.
func (s *imageService) remove(ctx context.Context, name string) error {
	err := s.api.call(context.WithoutCancel(ctx), func(ctx context.Context) error {
		_, err := s.api.sdk.ImageRemove(ctx, name, image.RemoveOptions{})
		return err
	})
	switch {
	case cerrdefs.IsNotFound(err):
		return nil
	case cerrdefs.IsConflict(err):
		return hint.With(fmt.Errorf("the image %s is in use: %w", name, err),
			"first remove the sandboxes and templates that were created from it; "+
				"see `parallel-cc sandbox list` and `parallel-cc templates list`")
	}
	return err
}
