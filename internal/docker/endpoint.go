package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/cli/cli/config"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// endpoint is one way to reach an engine.
type endpoint struct {
	scheme  string // unix, npipe, tcp or ssh
	address string // a path, host:port, or the whole URL for ssh
	// variable or context is what chose it. Neither is set if we came across it.
	variable, context string
	// certDir is set for TLS, and may hold ca.pem, cert.pem and key.pem.
	certDir    string
	skipVerify bool
}

func (e endpoint) String() string {
	where := e.scheme + "://" + e.address
	if e.scheme == "ssh" {
		where = e.address
	}
	switch {
	case e.variable != "":
		return fmt.Sprintf("%s (from %s)", where, e.variable)
	case e.context != "":
		return fmt.Sprintf("%s (from the context %q)", where, e.context)
	}
	return where
}

func (e endpoint) isLocal() bool {
	u, err := url.Parse("//" + strings.TrimPrefix(e.address, "ssh://"))
	return e.scheme == "unix" || e.scheme == "npipe" || (err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()))
}

// isNetworked reports whether a connection can die without our hearing of it. A port on loopback may be a forwarded one.
func (e endpoint) isNetworked() bool { return e.scheme != "unix" && e.scheme != "npipe" }

// endpoints returns the engine that is configured, in the docker CLI's order,
// or else the usual ones that are present. The list is never empty.
func (m Machine) endpoints(log provider.Log) ([]endpoint, error) {
	var found endpoint
	var err error
	if host := strings.TrimSpace(m.Getenv("DOCKER_HOST")); host != "" {
		found, err = m.fromVariable("DOCKER_HOST", host)
	} else if socket := strings.TrimSpace(m.Getenv("DOCKER_SOCKET_PATH")); socket != "" {
		found, err = m.fromVariable("DOCKER_SOCKET_PATH", socketURL(socket))
	} else if name := m.contextName(log); name == "default" {
		found = m.usualEndpoints()[0]
	} else if name != "" {
		found, err = m.fromContext(name)
	} else {
		return m.presentEndpoints(), nil
	}
	return []endpoint{found}, err
}

func (m Machine) contextName(log provider.Log) string {
	if name := m.Getenv("DOCKER_CONTEXT"); name != "" {
		return name
	}
	file, err := config.Load(m.configDir())
	if err != nil {
		log.Warnf("ignoring Docker's configuration, as the docker CLI does: %v", err)
	}
	if file.CurrentContext == "default" {
		return ""
	}
	return file.CurrentContext
}

func socketURL(socket string) string {
	if strings.Contains(socket, "://") {
		return socket
	}
	if pipe := strings.ReplaceAll(socket, `\`, "/"); strings.HasPrefix(pipe, "//./pipe/") {
		return "npipe://" + pipe
	}
	return "unix://" + socket
}

func (m Machine) fromVariable(variable, host string) (endpoint, error) {
	verify := m.Getenv("DOCKER_TLS_VERIFY") != ""
	secure := verify || m.Getenv("DOCKER_TLS") != ""
	e, err := parseHost(host, secure)
	if err != nil {
		return e, hint.With(fmt.Errorf("%s: %w", variable, err), "set it to unix://PATH, tcp://HOST:PORT, ssh://USER@HOST or npipe://PIPE, or unset it")
	}
	e.variable = variable
	if secure && e.scheme == "tcp" {
		e.certDir, e.skipVerify = cmp.Or(m.Getenv("DOCKER_CERT_PATH"), m.configDir()), !verify
	}
	return e, nil
}

func (m Machine) fromContext(name string) (endpoint, error) {
	const remedy = "see `docker context ls`, then `docker context use NAME` or unset DOCKER_CONTEXT"
	sum := sha256.Sum256([]byte(name))
	id := hex.EncodeToString(sum[:])
	content, err := os.ReadFile(filepath.Join(m.configDir(), "contexts", "meta", id, "meta.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return endpoint{}, hint.New(fmt.Sprintf("the Docker context %q does not exist", name), remedy)
	}
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	if err == nil {
		err = json.Unmarshal(content, &meta)
	}
	certDir := filepath.Join(m.configDir(), "contexts", "tls", id, "docker")
	secure := meta.Endpoints.Docker.SkipTLSVerify || fsutil.IsDir(certDir)
	var e endpoint
	if err == nil {
		e, err = parseHost(meta.Endpoints.Docker.Host, secure)
	}
	if err != nil {
		return e, hint.With(fmt.Errorf("the Docker context %q is damaged: %w", name, err), remedy)
	}
	e.context = name
	if secure && e.scheme == "tcp" {
		e.certDir, e.skipVerify = certDir, meta.Endpoints.Docker.SkipTLSVerify
	}
	return e, nil
}

// parseHost quotes nothing of a bad URL but its scheme: it may hold a password.
func parseHost(host string, secure bool) (endpoint, error) {
	scheme, address, ok := strings.Cut(host, "://")
	if !ok {
		scheme, address = "tcp", host
	}
	if address == "" {
		return endpoint{}, errors.New("the address is empty")
	}
	if scheme == "unix" || scheme == "npipe" {
		return endpoint{scheme: scheme, address: address}, nil
	}
	if scheme != "tcp" && scheme != "ssh" {
		return endpoint{}, fmt.Errorf("the scheme %q is not supported", scheme)
	}
	u, err := url.Parse(scheme + "://" + address)
	if err != nil || u.Host == "" {
		return endpoint{}, errors.New("the address is not a host and port")
	}
	if _, has := u.User.Password(); has {
		return endpoint{}, errors.New("a password in the address is not supported")
	}
	if scheme == "ssh" {
		return endpoint{scheme: scheme, address: host}, nil
	}
	port := "2375"
	if secure {
		port = "2376"
	}
	return endpoint{scheme: scheme, address: net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), port))}, nil
}

// usualEndpoints starts with the docker CLI's default.
func (m Machine) usualEndpoints() []endpoint {
	if m.OS == "windows" {
		return []endpoint{
			{scheme: "npipe", address: "//./pipe/docker_engine"},
			{scheme: "npipe", address: "//./pipe/dockerDesktopLinuxEngine"},
			{scheme: "npipe", address: "//./pipe/podman-machine-default"},
		}
	}
	var usual []endpoint
	for _, socket := range [][2]string{
		{m.Root, "var/run/docker.sock"},
		{m.runtimeDir(), "docker.sock"},
		{m.Home, ".docker/run/docker.sock"},
		{m.Home, ".docker/desktop/docker.sock"},
		{m.Home, ".colima/default/docker.sock"},
		{m.Home, ".config/colima/default/docker.sock"},
		{m.runtimeDir(), "podman/podman.sock"},
		{m.Home, ".local/share/containers/podman/machine/podman.sock"},
		{m.Root, "run/podman/podman.sock"},
	} {
		usual = append(usual, endpoint{scheme: "unix", address: filepath.Join(socket[0], socket[1])})
	}
	return usual
}

func (m Machine) presentEndpoints() []endpoint {
	present := slices.DeleteFunc(m.usualEndpoints(), func(e endpoint) bool {
		return e.scheme == "unix" && !fsutil.Exists(e.address)
	})
	if len(present) == 0 {
		return m.usualEndpoints()[:1] // whose failure explains the situation
	}
	return present
}
