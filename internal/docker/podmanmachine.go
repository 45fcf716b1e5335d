package docker

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

const (
	podmanSocketSuffix  = "-api.sock"
	podmanDefaultSocket = "podman-machine-default" + podmanSocketSuffix
)

// podmanMachineEndpoints returns the sockets of the user's Podman machines on macOS, with the default machine's first.
// Podman links a socket to a fixed path only if podman-mac-helper is installed.
func podmanMachineEndpoints(m Machine) []endpoint {
	// Podman 5 and later keep the sockets in the temporary directory.
	dir := filepath.Join(cmp.Or(m.Getenv("TMPDIR"), filepath.Join(m.Root, "tmp")), "podman")
	var endpoints []endpoint
	for _, name := range podmanSocketNames(dir) {
		// The directory may be in /tmp, where another user could pose as the engine and receive the checkout.
		if at := unixEndpoint(dir, name); belongsToUser(m, dir) && belongsToUser(m, at.address) {
			endpoints = append(endpoints, at)
		}
	}
	podman4 := unixEndpoint(m.Home, ".local/share/containers/podman/machine/qemu/podman.sock")
	return append(endpoints, podman4)
}

func podmanSocketNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // The directory exists only once a machine has been started.
	var names []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == podmanDefaultSocket:
			names = slices.Insert(names, 0, name)
		case strings.HasSuffix(name, podmanSocketSuffix):
			names = append(names, name)
		}
	}
	return names
}

// belongsToUser reports whether a file has the same owner as the user's home directory. It does not follow a link.
func belongsToUser(m Machine, path string) bool {
	file, fileErr := os.Lstat(path)
	home, homeErr := os.Stat(m.Home)
	return fileErr == nil && homeErr == nil && fsutil.SameOwner(file, home)
}
