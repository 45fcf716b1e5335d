package docker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

const tlsRemedy = "check that DOCKER_CERT_PATH, or the context, has this engine's ca.pem, cert.pem and key.pem"

// diagnose turns a failure to talk to the engine into its cause and remedy. An
// answer from the engine passes through.
func (m Machine) diagnose(at endpoint, err error) error {
	_, inHTTP := errors.AsType[*url.Error](err)
	_, inDial := errors.AsType[dialError](err)
	status, badStatus := errors.AsType[*statusError](err)
	cause := rootCause(err)
	switch {
	case errors.Is(err, errTimeout):
		return hint.With(fmt.Errorf("the engine at %s gave %w", at, err), "restart it: "+m.serviceCommand(at, "restart"))
	case badStatus && strings.Contains(status.body, "HTTPS"):
		return hint.New(fmt.Sprintf("the engine at %s expects TLS", at), "set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH")
	case badStatus:
		return hint.With(fmt.Errorf("%s answered %w", at, status), at.reconfigure())
	case !inHTTP && !inDial && !client.IsErrConnectionFailed(err) && !transient(err):
		return err
	case at.scheme == "ssh":
		return hint.With(fmt.Errorf("cannot reach the engine at %s: %w", at, cause),
			"check that `ssh` logs in there without a prompt, and that `docker version` then works")
	case isTLS(err):
		return hint.With(fmt.Errorf("TLS with the engine at %s failed: %w", at, cause), tlsRemedy)
	case errors.Is(err, fs.ErrPermission):
		return hint.New(fmt.Sprintf("permission denied on the engine's socket %s", at), m.permissionRemedy())
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errRefused):
		return m.diagnoseAbsent(at, errors.Is(err, errRefused))
	}
	return hint.With(fmt.Errorf("the connection to the engine at %s failed: %w", at, cause),
		"check that it is running, and try again: "+m.serviceCommand(at, "restart"))
}

// rootCause leaves out the SDK's wrapping, which names a host that is not real.
func rootCause(err error) error {
	if dial, ok := errors.AsType[dialError](err); ok {
		return dial.cause
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

func isTLS(err error) bool {
	_, verification := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	alert, ok := errors.AsType[*net.OpError](err)
	return verification || notTLS || (ok && alert.Op == "remote error")
}

func (m Machine) diagnoseAbsent(at endpoint, refused bool) error {
	start := "start it: " + m.serviceCommand(at, "start")
	switch {
	case at.context != "":
		return hint.New(fmt.Sprintf("the Docker context %q points at %s://%s, where no engine is running", at.context, at.scheme, at.address),
			start+"; or "+at.reconfigure())
	case at.variable != "":
		return hint.New(fmt.Sprintf("the engine at %s is not running", at), start+"; or "+at.reconfigure())
	case refused || m.installedKind() != kindUnknown:
		return hint.New(fmt.Sprintf("an engine is installed, but is not running at %s", at), start)
	}
	return hint.New("no container engine was found", "install one: "+m.installCommand())
}

func (e endpoint) reconfigure() string {
	switch {
	case e.variable != "":
		return "correct or unset " + e.variable
	case e.context != "":
		return "choose another context: docker context ls; docker context use default"
	}
	return "set DOCKER_HOST to the engine that you mean"
}

// kind is a way of packaging an engine, each with its own commands.
type kind int

const (
	kindUnknown kind = iota
	kindService
	kindRootless
	kindDesktop
	kindColima
	kindPodman
)

func (m Machine) kindOf(at endpoint) kind {
	address := strings.ToLower(filepath.ToSlash(at.address))
	switch {
	case strings.Contains(address, "colima"):
		return kindColima
	case strings.Contains(address, "podman"):
		return kindPodman
	case strings.Contains(address, "/.docker/"), strings.Contains(address, "desktop"):
		return kindDesktop
	case at.address == filepath.Join(m.runtimeDir(), "docker.sock"):
		return kindRootless
	}
	return m.installedKind()
}

func (m Machine) installedKind() kind {
	under := func(dir, name string) bool { return fsutil.Exists(filepath.Join(dir, name)) }
	switch {
	case m.OS == "linux" && (m.Installed("dockerd") || under(m.Root, "usr/sbin/dockerd")):
		return kindService
	case under(m.Root, "Applications/Docker.app"), under(m.Root, "opt/docker-desktop"),
		m.OS == "windows" && under(m.Getenv("ProgramFiles"), "Docker/Docker"),
		m.inWSL() && m.Installed("docker.exe"):
		return kindDesktop
	case m.Installed("colima"):
		return kindColima
	case m.Installed("podman"):
		return kindPodman
	}
	return kindUnknown
}

// serviceCommand returns the command that does verb, start or restart, to the engine.
func (m Machine) serviceCommand(at endpoint, verb string) string {
	if at.scheme == "tcp" || at.scheme == "ssh" {
		return "on the engine's machine, sudo systemctl " + verb + " docker"
	}
	switch kind := m.kindOf(at); {
	case kind == kindColima:
		return "colima " + verb
	case kind == kindPodman:
		return m.podmanCommand(verb)
	case kind == kindRootless:
		return "systemctl --user " + verb + " docker"
	case kind == kindDesktop && m.inWSL():
		return "docker.exe desktop " + verb + ", with WSL integration on for this distribution"
	case kind == kindDesktop && m.OS == "darwin" && verb == "start":
		return "open -a Docker"
	case kind == kindDesktop || m.OS != "linux":
		return "docker desktop " + verb
	case !fsutil.Exists(filepath.Join(m.Root, "run/systemd/system")):
		return "sudo service docker " + verb
	}
	return "sudo systemctl " + verb + " docker"
}

func (m Machine) podmanCommand(verb string) string {
	switch {
	case m.OS != "linux" && verb == "restart":
		return "podman machine stop; podman machine start"
	case m.OS != "linux":
		return "podman machine start"
	case m.UID == 0:
		return "systemctl " + verb + " podman.socket"
	}
	return "systemctl --user " + verb + " podman.socket"
}

func (m Machine) installCommand() string {
	switch {
	case m.OS == "darwin":
		return "brew install colima docker && colima start"
	case m.OS == "windows":
		return "winget install Docker.DockerDesktop"
	case m.Installed("apt-get"):
		return "sudo apt-get install docker.io"
	case m.Installed("dnf"):
		return "sudo dnf install podman && systemctl --user enable --now podman.socket"
	case m.Installed("pacman"):
		return "sudo pacman -S docker && sudo systemctl enable --now docker"
	}
	return "see https://docs.docker.com/engine/install/"
}

func (m Machine) permissionRemedy() string {
	switch m.OS {
	case "windows":
		return "as an administrator: net localgroup docker-users %USERNAME% /add, then sign in again"
	case "darwin":
		return "the socket belongs to another user; start an engine of your own: open -a Docker, or colima start"
	}
	return `join its group, which amounts to root access: sudo usermod -aG docker "$USER", then log in again`
}
