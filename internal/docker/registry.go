package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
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

// dockerHubKey is the name under which `docker login` stores the credentials for Docker Hub.
const dockerHubKey = "https://index.docker.io/v1/"

// registryService has the engine pull and push images.
type registryService struct{ api *apiClient }

// pullWithStoredLogin pulls the image of a sandbox, with the credentials of `docker login`.
func (s registryService) pullWithStoredLogin(ctx context.Context, name string) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		// The settings accept only an image's name or its id, so this is an id.
		return hint.New("the container engine has no image with the id "+name, "list its images with `docker image ls`")
	}
	err = s.pull(ctx, name, s.storedLogin(named))
	if err == nil {
		return nil
	}
	wrapped := fmt.Errorf("pull %s: %w", name, err)
	if !isRegistryError(ctx, err) {
		return wrapped
	}
	return hint.With(wrapped, registryHint(classifyRegistryError(err, named), named))
}

// withLogin calls transfer with the login for remote. It wraps a failure of the registry in one of the three errors
// that a user can act on: provider.ErrUnreachable, provider.ErrNotAllowed or provider.ErrNoImage.
func (s registryService) withLogin(
	ctx context.Context, remote provider.Remote, transfer func(registry.AuthConfig) error,
) error {
	named, err := reference.ParseNormalizedNamed(remote.Image)
	if err != nil {
		return hint.New(remote.Image+" is not a valid image name",
			"check the names of the registry and the repository, which must be in lower case")
	}
	login := registry.AuthConfig{
		Username:      remote.User,
		Password:      remote.Password,
		ServerAddress: reference.Domain(named),
	}
	if remote.User == "" {
		login = s.storedLogin(named)
	}
	err = transfer(login)
	if err == nil || !isRegistryError(ctx, err) {
		return err
	}
	kind := classifyRegistryError(err, named)
	remedy := registryHint(kind, named)
	if remote.User != "" && errors.Is(kind, provider.ErrNotAllowed) {
		remedy = "correct the registry credentials in the environment, or unset them to use those of `docker login`"
	}
	return hint.With(fmt.Errorf("%w: %s (%w)", kind, remote.Image, err), remedy)
}

func (s registryService) pull(ctx context.Context, name string, login registry.AuthConfig) error {
	s.api.log.Infof("pulling %s", name)
	return s.transfer(ctx, login, func(encodedLogin string) (io.ReadCloser, error) {
		return s.api.sdk.ImagePull(ctx, name, image.PullOptions{RegistryAuth: encodedLogin})
	})
}

func (s registryService) push(ctx context.Context, name string, login registry.AuthConfig) error {
	s.api.log.Infof("pushing %s", name)
	return s.transfer(ctx, login, func(encodedLogin string) (io.ReadCloser, error) {
		return s.api.sdk.ImagePush(ctx, name, image.PushOptions{RegistryAuth: encodedLogin})
	})
}

// transfer starts a pull or a push, and shows its progress until it ends.
func (s registryService) transfer(
	ctx context.Context, login registry.AuthConfig, start func(encodedLogin string) (io.ReadCloser, error),
) error {
	encodedLogin, err := registry.EncodeAuthConfig(login)
	if err != nil {
		return err
	}
	var body io.ReadCloser
	err = s.api.retry(ctx, func() (err error) {
		body, err = start(encodedLogin)
		return err
	})
	if err != nil {
		return err
	}
	defer body.Close()
	return followProgress(ctx, body, s.api.log, func(string) {})
}

// cliConfig returns the docker CLI's configuration. If that cannot be read, it warns and returns an empty one.
func (s registryService) cliConfig() *configfile.ConfigFile {
	file, err := config.Load(s.api.machine.configDir())
	if err != nil {
		s.api.log.Warnf("continuing without the credentials of `docker login`: %v", err)
	}
	if !file.ContainsAuth() {
		file.CredentialsStore = credentials.DetectDefaultStore(file.CredentialsStore)
	}
	return file
}

// storedLogin returns the credentials that `docker login` stored for an image's registry. They may be empty.
func (s registryService) storedLogin(named reference.Named) registry.AuthConfig {
	key := reference.Domain(named)
	if key == "docker.io" {
		key = dockerHubKey
	}
	stored, err := s.cliConfig().GetAuthConfig(key)
	if err != nil {
		s.api.log.Warnf("continuing without the credentials of `docker login` for %s: %v", key, err)
	}
	return registry.AuthConfig{
		Username:      stored.Username,
		Password:      stored.Password,
		ServerAddress: key,
		IdentityToken: stored.IdentityToken,
		RegistryToken: stored.RegistryToken,
	}
}

// isRegistryError reports whether the failure of a transfer may be the registry's.
// It is not if the transfer was canceled, or if the error has already been explained with a hint.
func isRegistryError(ctx context.Context, err error) bool {
	return hint.Of(err) == "" && ctx.Err() == nil
}

// classifyRegistryError returns provider.ErrUnreachable, provider.ErrNotAllowed or provider.ErrNoImage.
// It searches the message for known phrases, because engines relay a registry's errors as plain text.
func classifyRegistryError(err error, named reference.Named) error {
	message := withoutImageName(strings.ToLower(err.Error()), named)
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case mentions("dial tcp", "no such host", "x509"):
		return provider.ErrUnreachable
	case mentions("unauthorized", "denied", "no basic auth", "authentication", "username/password", "forbidden",
		"not allowed"):
		return provider.ErrNotAllowed
	case cerrdefs.IsNotFound(err), mentions("manifest unknown", "not found", "name unknown"):
		return provider.ErrNoImage
	}
	return provider.ErrUnreachable
}

// withoutImageName removes an image's name and tag from a lower-case message, because they may contain any word.
func withoutImageName(message string, named reference.Named) string {
	parts := []string{named.Name(), "/" + reference.Path(named)}
	if tagged, ok := named.(reference.Tagged); ok {
		parts = append(parts, ":"+tagged.Tag(), "/"+tagged.Tag(), "tag "+tagged.Tag())
	}
	for _, part := range parts {
		message = strings.ReplaceAll(message, strings.ToLower(part), "")
	}
	return message
}

// registryHint returns the hint for a result of classifyRegistryError.
func registryHint(kind error, named reference.Named) string {
	domain := reference.Domain(named)
	switch {
	case errors.Is(kind, provider.ErrNotAllowed):
		return "check the image name; if the image is private, run `docker login " + domain + "`"
	case errors.Is(kind, provider.ErrNoImage):
		return "check the image's name and tag"
	}
	return "check that the container engine can reach " + domain
}
