package docker

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/cli/cli/config"
	dockercontext "github.com/docker/cli/cli/context"
	"github.com/docker/cli/cli/context/store"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	// defaultContext is the docker CLI's built-in context, which is not in the context store.
	defaultContext = "default"
	// dockerEndpoint is the name under which a context holds its engine.
	dockerEndpoint = "docker"
	contextHint    = "choose a context from `docker context ls` with `docker context use NAME`, or unset DOCKER_CONTEXT"
)

// findEndpoints returns the one endpoint that the user has configured, following the docker CLI's precedence.
// If there is none, it returns the well-known endpoints that exist. Unless it fails, the list is never empty.
func findEndpoints(m Machine, log provider.Log) ([]endpoint, error) {
	if host := strings.TrimSpace(m.Getenv("DOCKER_HOST")); host != "" {
		return onlyEndpoint(endpointFromVariable(m, "DOCKER_HOST", host))
	}
	if socket := strings.TrimSpace(m.Getenv("DOCKER_SOCKET_PATH")); socket != "" {
		return onlyEndpoint(endpointFromVariable(m, "DOCKER_SOCKET_PATH", socketURL(socket)))
	}
	switch name := contextName(m, log); name {
	case "":
		return existingEndpoints(m), nil
	case defaultContext:
		return wellKnownEndpoints(m)[:1], nil
	default:
		return onlyEndpoint(endpointFromContext(m, name))
	}
}

func onlyEndpoint(at endpoint, err error) ([]endpoint, error) {
	if err != nil {
		return nil, err
	}
	return []endpoint{at}, nil
}

// contextName returns the Docker context that the user has chosen, or "" if there is none.
// The default context counts as a choice only if DOCKER_CONTEXT names it.
func contextName(m Machine, log provider.Log) string {
	if name := m.Getenv("DOCKER_CONTEXT"); name != "" {
		return name
	}
	file, err := config.Load(m.configDir())
	if err != nil {
		log.Warnf("ignoring Docker's config file, which cannot be read: %v", err)
	}
	if file.CurrentContext == defaultContext {
		return ""
	}
	return file.CurrentContext
}

// socketURL turns the path of a socket or a named pipe into a URL. It returns a URL unchanged.
func socketURL(socket string) string {
	if strings.Contains(socket, "://") {
		return socket
	}
	if pipe := strings.ReplaceAll(socket, `\`, "/"); strings.HasPrefix(pipe, "//./pipe/") {
		return "npipe://" + pipe
	}
	return "unix://" + socket
}

func endpointFromVariable(m Machine, variable, host string) (endpoint, error) {
	verify := m.Getenv("DOCKER_TLS_VERIFY") != ""
	useTLS := verify || m.Getenv("DOCKER_TLS") != ""
	at, err := parseHost(host, useTLS)
	if err != nil {
		return endpoint{}, hint.With(fmt.Errorf("%s: %w", variable, err),
			"set it to unix://PATH, tcp://HOST:PORT, ssh://USER@HOST or npipe://PIPE, or unset it")
	}
	at.variable = variable
	if useTLS && at.scheme == "tcp" {
		at.certDir = cmp.Or(m.Getenv("DOCKER_CERT_PATH"), m.configDir())
		at.skipVerify = !verify
	}
	return at, nil
}

func endpointFromContext(m Machine, name string) (endpoint, error) {
	endpointType := store.EndpointTypeGetter(dockerEndpoint, func() any { return &dockercontext.EndpointMetaBase{} })
	contexts := store.New(filepath.Join(m.configDir(), "contexts"), store.NewConfig(nil, endpointType))
	metadata, err := contexts.GetMetadata(name)
	if cerrdefs.IsNotFound(err) {
		return endpoint{}, hint.New(fmt.Sprintf("the Docker context %q does not exist", name), contextHint)
	}
	if err != nil {
		return endpoint{}, damagedContextError(name, err)
	}
	// A context without this endpoint gives an empty host, which parseHost refuses.
	stored, _ := metadata.Endpoints[dockerEndpoint].(dockercontext.EndpointMetaBase)
	certDir := filepath.Join(contexts.GetStorageInfo(name).TLSPath, dockerEndpoint)
	useTLS := stored.SkipTLSVerify || fsutil.IsDir(certDir)
	at, err := parseHost(stored.Host, useTLS)
	if err != nil {
		return endpoint{}, damagedContextError(name, err)
	}
	at.context = name
	if useTLS && at.scheme == "tcp" {
		at.certDir = certDir
		at.skipVerify = stored.SkipTLSVerify
	}
	return at, nil
}

func damagedContextError(name string, err error) error {
	return hint.With(fmt.Errorf("the Docker context %q is invalid: %w", name, err), contextHint)
}

// wellKnownEndpoints lists where engines listen by default. The first entry is the docker CLI's default.
func wellKnownEndpoints(m Machine) []endpoint {
	if m.OS == "windows" {
		return []endpoint{
			{scheme: "npipe", address: "//./pipe/docker_engine"},
			{scheme: "npipe", address: "//./pipe/dockerDesktopLinuxEngine"},
			{scheme: "npipe", address: "//./pipe/podman-machine-default"},
		}
	}
	endpoints := []endpoint{
		unixEndpoint(m.Root, "var/run/docker.sock"),
		unixEndpoint(m.runtimeDir(), "docker.sock"),
		unixEndpoint(m.Home, ".docker/run/docker.sock"),
		unixEndpoint(m.Home, ".docker/desktop/docker.sock"),
		unixEndpoint(m.Home, ".colima/default/docker.sock"),
		unixEndpoint(m.Home, ".config/colima/default/docker.sock"),
		unixEndpoint(m.runtimeDir(), "podman/podman.sock"),
		unixEndpoint(m.Home, ".local/share/containers/podman/machine/podman.sock"),
		unixEndpoint(m.Root, "run/podman/podman.sock"),
	}
	if m.OS == "darwin" {
		endpoints = append(endpoints, podmanMachineEndpoints(m)...)
	}
	return endpoints
}

func unixEndpoint(dir, name string) endpoint {
	return endpoint{scheme: "unix", address: filepath.Join(dir, name)}
}

// existingEndpoints returns the well-known endpoints, without the sockets that do not exist.
// If none is left it returns the default one, because the failure to connect there tells the user what to do.
func existingEndpoints(m Machine) []endpoint {
	existing := slices.DeleteFunc(wellKnownEndpoints(m), func(at endpoint) bool {
		return at.scheme == "unix" && !fsutil.Exists(at.address)
	})
	if len(existing) == 0 {
		return wellKnownEndpoints(m)[:1]
	}
	return existing
}

// engineSockets returns the resolved paths of the host's sockets that control an engine:
// the well-known sockets, those among configured, and containerd's.
func engineSockets(m Machine, configured ...endpoint) []string {
	containerd := unixEndpoint(m.Root, "run/containerd/containerd.sock")
	var sockets []string
	for _, at := range slices.Concat(wellKnownEndpoints(m), configured, []endpoint{containerd}) {
		if at.scheme != "unix" {
			continue
		}
		if socket, err := fsutil.Resolve(at.address); err == nil {
			sockets = append(sockets, socket)
		}
	}
	return sockets
}
