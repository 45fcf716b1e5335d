package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// hubKey is the name under which `docker login` files Docker Hub.
const hubKey = "https://index.docker.io/v1/"

func (e *engine) pull(ctx context.Context, name string) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return hint.New(fmt.Sprintf("the engine has no image with the id %s", name), "see `docker image ls`")
	}
	err = e.download(ctx, name, e.login(named))
	if err == nil {
		return nil
	}
	wrapped := fmt.Errorf("pull %s: %w", name, err)
	if hint.Of(err) != "" || ctx.Err() != nil {
		return wrapped
	}
	return hint.With(wrapped, pullRemedy(err, named))
}

func (e *engine) download(ctx context.Context, name string, auth registry.AuthConfig) error {
	e.log.Infof("pulling %s", name)
	return e.transfer(ctx, auth, func(login string) (io.ReadCloser, error) {
		return e.ImagePull(ctx, name, image.PullOptions{RegistryAuth: login})
	})
}

// transfer follows a pull or a push to its end.
func (e *engine) transfer(ctx context.Context, auth registry.AuthConfig, request func(login string) (io.ReadCloser, error)) error {
	login, err := registry.EncodeAuthConfig(auth)
	if err != nil {
		return err
	}
	var body io.ReadCloser
	err = e.retry(ctx, func() (err error) {
		body, err = request(login)
		return err
	})
	if err != nil {
		return err
	}
	defer body.Close()
	return followProgress(ctx, body, e.log, func(string) {})
}

// classify goes by words: engines relay a registry's errors as plain text.
func classify(err error, image reference.Named) error {
	text := strings.ToLower(err.Error())
	ours := []string{image.Name(), "/" + reference.Path(image)} // a name may hold any word
	if tagged, ok := image.(reference.Tagged); ok {
		ours = append(ours, ":"+tagged.Tag(), "/"+tagged.Tag(), "tag "+tagged.Tag())
	}
	for _, name := range ours {
		text = strings.ReplaceAll(text, strings.ToLower(name), "")
	}
	says := func(word string) bool { return strings.Contains(text, word) }
	switch {
	case says("dial tcp"), says("no such host"), says("x509"):
	case says("unauthorized"), says("denied"), says("no basic auth"), says("authentication"), says("username/password"), says("forbidden"), says("not allowed"):
		return provider.ErrNotAllowed
	case cerrdefs.IsNotFound(err), says("manifest unknown"), says("not found"), says("name unknown"):
		return provider.ErrNoImage
	}
	return provider.ErrUnreachable
}

func pullRemedy(err error, image reference.Named) string {
	domain := reference.Domain(image)
	switch kind := classify(err, image); {
	case errors.Is(kind, provider.ErrNotAllowed):
		return "check the name; if the image is private, run `docker login " + domain + "`"
	case errors.Is(kind, provider.ErrNoImage):
		return "check the image's name and tag"
	}
	return "check that the engine can reach " + domain
}

// dockerConfig is the user's Docker configuration, or an empty one.
func (e *engine) dockerConfig() *configfile.ConfigFile {
	file, err := config.Load(e.machine.configDir())
	if err != nil {
		e.log.Warnf("going on without your `docker login`: %v", err)
	}
	if !file.ContainsAuth() {
		file.CredentialsStore = credentials.DetectDefaultStore(file.CredentialsStore)
	}
	return file
}

// login returns what `docker login` stored for the image's registry, if anything.
func (e *engine) login(named reference.Named) registry.AuthConfig {
	key := reference.Domain(named)
	if key == "docker.io" {
		key = hubKey
	}
	stored, err := e.dockerConfig().GetAuthConfig(key)
	if err != nil {
		e.log.Warnf("going on without your `docker login` for %s: %v", key, err)
	}
	return registry.AuthConfig{
		Username: stored.Username, Password: stored.Password, ServerAddress: key,
		IdentityToken: stored.IdentityToken, RegistryToken: stored.RegistryToken,
	}
}
