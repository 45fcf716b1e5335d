package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/registry"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	// baseImageArgument is the Dockerfile's build argument that names its base image.
	baseImageArgument = "BASE_IMAGE"
	// buildTailLines is how many lines of output the error of a failed build quotes.
	buildTailLines = 15
)

// imageBuilder implements provider.ImageBuilder.
type imageBuilder struct{ connector *connector }

// BuildImage builds the embedded Dockerfile, and returns the id of the image.
func (b imageBuilder) BuildImage(ctx context.Context, request provider.Build) (string, error) {
	if _, err := reference.ParseNormalizedNamed(request.Tag); err != nil {
		return "", hint.With(fmt.Errorf("%q is not a valid image name: %w", request.Tag, err),
			"use the form NAME[:TAG], in lower case")
	}
	e, err := b.connector.connect(ctx)
	if err != nil {
		return "", err
	}
	return buildImage(ctx, e.images, request)
}

// buildDefaultImageOnce builds the default image under a lock, so that runs that start together share one build.
func buildDefaultImageOnce(ctx context.Context, images *imageService) error {
	images.api.log.Infof("building the default image %s; this takes a few minutes, and is needed only once "+
		"(use --image to run in another image)", provider.DefaultImage)
	unlock, err := fsutil.Lock(ctx, images.cache.lockFile("build"))
	if err != nil {
		return err
	}
	defer unlock()
	_, present, err := images.find(ctx, provider.DefaultImage)
	if err != nil || present {
		return err
	}
	_, err = buildImage(ctx, images, provider.Build{Tag: provider.DefaultImage})
	return err
}

// buildImage returns the id of the new image.
func buildImage(ctx context.Context, images *imageService, request provider.Build) (string, error) {
	api := images.api
	options, err := buildOptions(images, request)
	if err != nil {
		return "", err
	}
	archive, err := archiveFS(images.buildContext)
	if err != nil {
		return "", err
	}
	var response build.ImageBuildResponse
	err = api.retry(ctx, func() (err error) {
		response, err = api.sdk.ImageBuild(ctx, bytes.NewReader(archive), options)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("build the image %s: %w", request.Tag, err)
	}
	defer response.Body.Close()

	output := newBuildOutput(api.log)
	if err := followProgress(ctx, response.Body, api.log, output.addLine); err != nil {
		return "", hint.With(fmt.Errorf("build the image %s: %w%s", request.Tag, err, output.quoteTail()),
			"check that the container engine can reach the base image's registry, Debian's package servers and "+
				"the npm registry; or run in an existing image with --image")
	}
	info, err := images.findNew(ctx, request.Tag)
	return info.id, err
}

func archiveFS(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.AddFS(files); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return archive.Bytes(), nil
}

// buildOptions adds what `docker build` would: the user's proxy settings, and the login for the base image's registry.
func buildOptions(images *imageService, request provider.Build) (build.ImageBuildOptions, error) {
	defaultBase, err := defaultBaseImage(images.buildContext)
	if err != nil {
		return build.ImageBuildOptions{}, err
	}
	arguments := map[string]*string{baseImageArgument: new(cmp.Or(images.baseImage, defaultBase))}
	for _, argument := range request.Arguments {
		name, value, _ := strings.Cut(argument, "=")
		arguments[name] = &value
	}
	baseName := *arguments[baseImageArgument]
	base, err := reference.ParseNormalizedNamed(baseName)
	if err != nil {
		err = fmt.Errorf("the base image %q is not a valid image name: %w", baseName, err)
		return build.ImageBuildOptions{}, hint.With(err, "use the form [REGISTRY/]NAME[:TAG], in lower case")
	}
	login := images.registry.storedLogin(base)
	at := images.api.endpoint
	return build.ImageBuildOptions{
		Tags:        []string{request.Tag},
		BuildArgs:   images.registry.cliConfig().ParseProxyConfig(at.scheme+"://"+at.address, arguments),
		AuthConfigs: map[string]registry.AuthConfig{login.ServerAddress: login},
		NoCache:     request.NoCache,
		PullParent:  request.Pull,
		NetworkMode: request.Network,
		Remove:      true,
		ForceRemove: true,
	}, nil
}

// defaultBaseImage returns the value that the Dockerfile gives to baseImageArgument.
func defaultBaseImage(buildContext fs.FS) (string, error) {
	dockerfile, err := fs.ReadFile(buildContext, "Dockerfile")
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(string(dockerfile), "ARG "+baseImageArgument+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value), nil
}

// buildOutput shows the steps of a build, and keeps the last lines of the current step for an error message.
type buildOutput struct {
	log        provider.Log
	colorCodes *regexp.Regexp
	tail       []string
}

func newBuildOutput(log provider.Log) *buildOutput {
	return &buildOutput{log: log, colorCodes: regexp.MustCompile("\x1b\\[[0-9;]*m")}
}

func (b *buildOutput) addLine(line string) {
	line = strings.TrimSpace(b.colorCodes.ReplaceAllString(line, ""))
	if line == "" {
		return
	}
	if strings.HasPrefix(strings.ToUpper(line), "STEP ") {
		b.tail = nil
		b.log.Infof("%.100s", strings.Join(strings.Fields(line), " "))
		return
	}
	b.tail = append(b.tail, line)
	if len(b.tail) > buildTailLines {
		b.tail = b.tail[1:]
	}
	b.log.Debugf("%s", line)
	b.log.Status(line)
}

// quoteTail returns the kept lines, each after a newline.
func (b *buildOutput) quoteTail() string {
	if len(b.tail) == 0 {
		return ""
	}
	return "\n" + strings.Join(b.tail, "\n")
}
