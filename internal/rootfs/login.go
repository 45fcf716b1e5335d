//go:build linux && (amd64 || arm64)

package rootfs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"

	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/textfile"
)

const (
	dockerHubDomain = "docker.io"
	// dockerHubKey is the name under which `docker login` stores the credentials for Docker Hub.
	dockerHubKey = "https://index.docker.io/v1/"
	// loginVariable holds the content of a login file. CI systems set it.
	loginVariable = "DOCKER_AUTH_CONFIG"
)

// loginFile is Docker's config.json or Podman's auth.json. The library's own reader is not used, because it takes its
// paths from the process, and reads only the first file that exists.
type loginFile struct {
	// Auths is decoded entry by entry, so that a bad entry for one registry does not affect the others.
	Auths       map[string]json.RawMessage `json:"auths"`
	CredsStore  string                     `json:"credsStore"`
	CredHelpers map[string]string          `json:"credHelpers"`
}

// findLogin returns the first login that the user has for an image's repository, or else anonymous access.
func (s Store) findLogin(ctx context.Context, named reference.Named) authn.Authenticator {
	for _, source := range append([]string{loginVariable}, loginPaths(s.Env)...) {
		login, err := s.readLogin(ctx, source, named)
		if err != nil && ctx.Err() == nil {
			s.Log.Warnf("continuing without the credentials in %s: %v", source, err)
		}
		if err == nil && cmp.Or(login.Password, login.IdentityToken, login.RegistryToken) != "" {
			return authn.FromConfig(login)
		}
	}
	return authn.Anonymous
}

// loginPaths returns the files of `docker login` and `podman login`, the preferred one first.
func loginPaths(env hostenv.Env) []string {
	var paths []string
	add := func(dir string, names ...string) {
		if dir != "" {
			paths = append(paths, filepath.Join(dir, filepath.Join(names...)))
		}
	}
	addDir := func(variable, inHome, name string) {
		if dir := env.Get(variable); dir != "" {
			add(dir, name)
			return
		}
		add(env.Get("HOME"), inHome, name)
	}
	add(env.Get("REGISTRY_AUTH_FILE"))
	addDir("DOCKER_CONFIG", ".docker", "config.json")
	add(env.Get("XDG_RUNTIME_DIR"), "containers/auth.json")
	addDir("XDG_CONFIG_HOME", ".config", "containers/auth.json")
	return paths
}

// readLogin returns the login, which may be empty, from loginVariable or from the file at a path.
func (s Store) readLogin(ctx context.Context, source string, named reference.Named) (authn.AuthConfig, error) {
	text, err := s.readLoginSource(source)
	if err != nil || strings.TrimSpace(text) == "" {
		return authn.AuthConfig{}, err
	}
	var file loginFile
	if json.Unmarshal([]byte(text), &file) != nil {
		// The decoder's message would quote part of the file.
		return authn.AuthConfig{}, errors.New("it is not valid JSON of the expected form")
	}
	server := reference.Domain(named)
	if server == dockerHubDomain {
		server = dockerHubKey
	}
	helper := cmp.Or(file.CredHelpers[server], file.CredHelpers[reference.Domain(named)], file.CredsStore)
	if helper != "" {
		return askCredentialHelper(ctx, s.Env, helper, server)
	}
	return file.storedLogin(named)
}

func (s Store) readLoginSource(source string) (string, error) {
	if source == loginVariable {
		return s.Env.Get(loginVariable), nil
	}
	text, err := textfile.Read(source)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return text, err
}

// storedLogin returns the most specific entry for a repository. Podman's entries may name a part of a registry.
func (f loginFile) storedLogin(named reference.Named) (authn.AuthConfig, error) {
	keys := slices.Sorted(maps.Keys(f.Auths))
	for scope := named.Name(); scope != "."; scope = path.Dir(scope) {
		for _, key := range keys {
			if loginScope(key) != scope {
				continue
			}
			var login authn.AuthConfig
			if json.Unmarshal(f.Auths[key], &login) != nil {
				return authn.AuthConfig{}, fmt.Errorf("the entry for %s is not valid", scope)
			}
			return login, nil
		}
	}
	return authn.AuthConfig{}, nil
}

// loginScope returns the start of the image names to which a key applies. A key that is a URL stands for its host.
func loginScope(key string) string {
	if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key, _, _ = strings.Cut(rest, "/")
	}
	if key == "index.docker.io" || key == dockerHubHost {
		return dockerHubDomain
	}
	return strings.TrimSuffix(key, "/")
}
