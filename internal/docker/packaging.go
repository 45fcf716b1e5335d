package docker

import (
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// packaging is the way in which an engine is installed. It decides which commands a hint suggests.
type packaging int

const (
	packagingUnknown packaging = iota
	packagingService
	packagingRootless
	packagingDesktop
	packagingColima
	packagingPodman
)

// packagingAt guesses the packaging from the endpoint's address, or else from what is installed.
func packagingAt(m Machine, at endpoint) packaging {
	address := strings.ToLower(filepath.ToSlash(at.address))
	switch {
	case strings.Contains(address, "colima"):
		return packagingColima
	case strings.Contains(address, "podman"):
		return packagingPodman
	case strings.Contains(address, "/.docker/"), strings.Contains(address, "desktop"):
		return packagingDesktop
	case at.address == filepath.Join(m.runtimeDir(), "docker.sock"):
		return packagingRootless
	}
	return installedPackaging(m)
}

func installedPackaging(m Machine) packaging {
	exists := func(dir, name string) bool { return fsutil.Exists(filepath.Join(dir, name)) }
	switch {
	case m.OS == "linux" && (m.Installed("dockerd") || exists(m.Root, "usr/sbin/dockerd")):
		return packagingService
	case exists(m.Root, "Applications/Docker.app"),
		exists(m.Root, "opt/docker-desktop"),
		m.OS == "windows" && exists(m.Getenv("ProgramFiles"), "Docker/Docker"),
		m.inWSL() && m.Installed("docker.exe"):
		return packagingDesktop
	case m.Installed("colima"):
		return packagingColima
	case m.Installed("podman"):
		return packagingPodman
	}
	return packagingUnknown
}

// serviceHint tells the user how to start or restart the engine at an endpoint. verb is "start" or "restart".
func serviceHint(m Machine, at endpoint, verb string) string {
	if at.isNetworked() {
		return verb + " it on its own machine, for example with `sudo systemctl " + verb + " docker`"
	}
	kind := packagingAt(m, at)
	remedy := verb + " it with `" + serviceCommand(m, kind, verb) + "`"
	if kind == packagingDesktop && m.inWSL() {
		return remedy + ", and turn on its WSL integration for this distribution"
	}
	return remedy
}

// serviceCommand returns the command that starts or restarts an engine on the host.
func serviceCommand(m Machine, kind packaging, verb string) string {
	switch {
	case kind == packagingColima:
		return "colima " + verb
	case kind == packagingPodman:
		return podmanCommand(m, verb)
	case kind == packagingRootless:
		return "systemctl --user " + verb + " docker"
	case kind == packagingDesktop && m.inWSL():
		return "docker.exe desktop " + verb
	case kind == packagingDesktop && m.OS == "darwin" && verb == "start":
		return "open -a Docker"
	case kind == packagingDesktop || m.OS != "linux":
		return "docker desktop " + verb
	case !fsutil.Exists(filepath.Join(m.Root, "run/systemd/system")):
		return "sudo service docker " + verb
	}
	return "sudo systemctl " + verb + " docker"
}

func podmanCommand(m Machine, verb string) string {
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

// installHint tells the user how to install an engine on the host.
func installHint(m Machine) string {
	if command := installCommand(m); command != "" {
		return "install one, for example with `" + command + "`"
	}
	return "install one; see https://docs.docker.com/engine/install/"
}

// installCommand returns the command that installs an engine on the host, or "" if the package manager is unknown.
func installCommand(m Machine) string {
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
	return ""
}

// permissionHint tells the user how to get access to an engine's socket.
func permissionHint(m Machine) string {
	switch m.OS {
	case "windows":
		return "run `net localgroup docker-users %USERNAME% /add` as an administrator, then sign in again"
	case "darwin":
		return "the socket belongs to another user; start your own engine with `open -a Docker` or `colima start`"
	}
	return "run `sudo usermod -aG docker \"$USER\"`, then log in again; the docker group is equivalent to root access"
}
