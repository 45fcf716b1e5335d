package docker

import (
	"context"
	"fmt"
	"path"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// imageInfo is what an image says of itself.
type imageInfo struct {
	id, arch     string
	env, volumes []string
	// parent is the image that it was committed from, and tagged means that it has a name.
	parent string
	tagged bool
	// note is a template's description of itself.
	note string
}

// findImage reports false for an image that the engine does not have.
func (e *engine) findImage(ctx context.Context, name string) (imageInfo, bool, error) {
	found, err := ask(ctx, e, func(ctx context.Context) (image.InspectResponse, error) { return e.ImageInspect(ctx, name) })
	switch {
	case cerrdefs.IsNotFound(err):
		return imageInfo{}, false, nil
	case err != nil:
		return imageInfo{}, false, err
	case found.Os != "linux":
		return imageInfo{}, false, hint.New(fmt.Sprintf("the image %s is for %s", name, found.Os), "use a Linux image")
	}
	info := imageInfo{id: found.ID, arch: goArch(found.Architecture), parent: found.Parent, tagged: len(found.RepoTags) > 0} //nolint:staticcheck // it is set for what was committed here
	if found.Config != nil {
		info.env, info.note = found.Config.Env, found.Config.Labels[noteLabel]
		for dir := range found.Config.Volumes {
			info.volumes = append(info.volumes, path.Clean(dir))
		}
	}
	return info, true, nil
}

// ensureImage pulls or builds an image as the policy allows.
func (p *Provider) ensureImage(ctx context.Context, e *engine, name string, policy provider.Pull) (imageInfo, error) {
	info, present, err := e.recallImage(ctx, name)
	switch {
	case err != nil:
		return info, err
	case provider.IsTemplateImage(name) && !present:
		return info, hint.New("the engine does not have the template's image, "+name, "capture or fetch the template again")
	case provider.IsTemplateImage(name):
		return info, nil
	case policy == provider.PullAlways && provider.IsDefaultImage(name):
		return info, hint.New("--pull always: the default image is built here, and never pulled", "refresh it with `parallel-cc image build --pull --no-cache`")
	case present && policy != provider.PullAlways:
		return info, nil
	case policy == provider.PullNever:
		return info, missingImage(name)
	case provider.IsDefaultImage(name):
		err = p.buildOnce(ctx, e)
	default:
		err = e.pull(ctx, name)
	}
	if err == nil {
		if info, present, err = e.findImage(ctx, name); err == nil && !present {
			err = fmt.Errorf("the engine reported success, but does not have the image %s", name)
		}
	}
	return info, err
}

func missingImage(name string) error {
	remedy := "use --pull missing, or run `docker pull " + name + "`"
	if provider.IsDefaultImage(name) {
		remedy = "run `parallel-cc image build`"
	}
	return hint.New(fmt.Sprintf("the engine does not have the image %s, and --pull is never", name), remedy)
}

// buildOnce lets runs that start together share one build.
func (p *Provider) buildOnce(ctx context.Context, e *engine) error {
	e.log.Infof("building the default image %s, which takes a few minutes, once; --image picks another", provider.DefaultImage)
	unlock, err := fsutil.Lock(ctx, p.lockFile("build"))
	if err != nil {
		return err
	}
	defer unlock()
	if _, present, err := e.findImage(ctx, provider.DefaultImage); present || err != nil {
		return err
	}
	_, err = p.BuildImage(ctx, provider.Build{Tag: provider.DefaultImage})
	return err
}
