package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/registry"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	baseArgument = "BASE_IMAGE"
	// buildTail is how many lines of output explain a failed build.
	buildTail = 15
)

// BuildImage implements provider.ImageBuilder.
func (p *Provider) BuildImage(ctx context.Context, request provider.Build) (string, error) {
	if _, err := reference.ParseNormalizedNamed(request.Tag); err != nil {
		return "", hint.With(fmt.Errorf("%q is not an image name: %w", request.Tag, err), "write it as NAME[:TAG], in lower case")
	}
	e, err := p.connect(ctx)
	if err != nil {
		return "", err
	}
	options, err := p.buildOptions(e, request)
	if err != nil {
		return "", err
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	if err := errors.Join(files.AddFS(p.options.BuildContext), files.Close()); err != nil {
		return "", err
	}
	var response build.ImageBuildResponse
	err = e.retry(ctx, func() (err error) {
		response, err = e.ImageBuild(ctx, bytes.NewReader(archive.Bytes()), options)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("build %s: %w", request.Tag, err)
	}
	defer response.Body.Close()

	log := buildLog{log: e.log, colours: regexp.MustCompile("\x1b\\[[0-9;]*m")}
	if err := followProgress(ctx, response.Body, e.log, log.add); err != nil {
		return "", hint.With(fmt.Errorf("build %s: %w%s", request.Tag, err, strings.Join(log.tail, "")),
			"the engine must be able to reach the base image's registry, Debian's and npm's; or pick an image that you have with --image")
	}
	info, present, err := e.findImage(ctx, request.Tag)
	if err == nil && !present {
		err = fmt.Errorf("the engine reported success, but does not have the image %s", request.Tag)
	}
	return info.id, err
}

func (p *Provider) buildOptions(e *engine, request provider.Build) (build.ImageBuildOptions, error) {
	dockerfile, err := fs.ReadFile(p.options.BuildContext, "Dockerfile")
	if err != nil {
		return build.ImageBuildOptions{}, err
	}
	_, builtIn, _ := strings.Cut(string(dockerfile), "ARG "+baseArgument+"=")
	builtIn, _, _ = strings.Cut(builtIn, "\n")
	arguments := map[string]*string{baseArgument: new(cmp.Or(p.options.BaseImage, strings.TrimSpace(builtIn)))}
	for _, argument := range request.Arguments {
		name, value, _ := strings.Cut(argument, "=")
		arguments[name] = &value
	}
	base, err := reference.ParseNormalizedNamed(*arguments[baseArgument])
	if err != nil {
		return build.ImageBuildOptions{}, hint.With(fmt.Errorf("the base image %q: %w", *arguments[baseArgument], err), "write it as [REGISTRY/]NAME[:TAG], in lower case")
	}
	login := e.login(base)
	return build.ImageBuildOptions{
		Tags:        []string{request.Tag},
		BuildArgs:   e.dockerConfig().ParseProxyConfig(e.endpoint.scheme+"://"+e.endpoint.address, arguments),
		AuthConfigs: map[string]registry.AuthConfig{login.ServerAddress: login},
		NoCache:     request.NoCache,
		PullParent:  request.Pull,
		NetworkMode: request.Network,
		Remove:      true,
		ForceRemove: true,
	}, nil
}

// buildLog shows the steps of a build, and keeps the last lines of the current one.
type buildLog struct {
	log     provider.Log
	colours *regexp.Regexp
	tail    []string
}

func (b *buildLog) add(line string) {
	line = strings.TrimSpace(b.colours.ReplaceAllString(line, ""))
	switch {
	case line == "":
	case strings.HasPrefix(strings.ToUpper(line), "STEP "):
		b.tail = nil
		b.log.Infof("%.100s", strings.Join(strings.Fields(line), " "))
	default:
		b.tail = append(b.tail[max(0, len(b.tail)-buildTail+1):], "\n"+line)
		b.log.Debugf("%s", line)
		b.log.Status(line)
	}
}
