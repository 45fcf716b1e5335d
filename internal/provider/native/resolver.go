//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// The entries of a sandboxDir that replace the host's files in a sandbox without a network.
const (
	resolverFile = "resolv.conf"
	hostsFile    = "hosts"
)

// addResolverFiles makes the sandbox look up every name through the guest. The host's own /etc/hosts is replaced too,
// because the sandbox could not reach the addresses in it. The view must already have the system directories.
func addResolverFiles(v *view, dir sandboxDir) {
	for _, name := range []string{resolverFile, hostsFile} {
		if target, ok := mountPointFor(v, "/etc/"+name); ok {
			v.add(layer{option: readOnly, source: dir.path(name), target: target})
		}
	}
}

// mountPointFor returns where to mount a file so that it replaces one of the host's. A link cannot be covered, and
// /etc/resolv.conf is often a link to a directory that the sandbox lacks, such as /run.
func mountPointFor(v *view, name string) (target string, ok bool) {
	const maxLinks = 8
	for range maxLinks {
		containing := v.layerAt(name)
		if containing == (layer{}) {
			return name, true // Bubblewrap creates the mount point in the sandbox's empty root.
		}
		parent, err := fsutil.Resolve(filepath.Dir(name))
		if err != nil || containing.source != containing.target {
			return "", false
		}
		name = filepath.Join(parent, filepath.Base(name))
		destination, err := os.Readlink(name)
		if err != nil {
			return name, fsutil.IsRegular(name)
		}
		name = destination
		if !filepath.IsAbs(destination) {
			name = filepath.Join(parent, destination)
		}
	}
	return "", false
}

// resolverFiles returns the files that make a sandbox look up every name through the guest.
func resolverFiles() []ownFile {
	hostname, _ := os.Hostname() // The sandbox starts with the host's name.
	hosts := "127.0.0.1\tlocalhost " + hostname + "\n::1\tlocalhost ip6-localhost ip6-loopback\n"
	config := provider.ResolverConfig
	if strings.Contains(hostname, ".") {
		// Resolvers would otherwise also try each name with the host's domain. The line is left out where it is not
		// needed, because with it musl 1.2.3 fails on every name that has no dot.
		config += "search .\n"
	}
	return []ownFile{{name: hostsFile, content: hosts}, {name: resolverFile, content: config}}
}

// lowPortsPipe returns a pipe that holds the value which lowPortsArgs gives the kernel.
func lowPortsPipe() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	_, writeErr := writer.WriteString("0")
	if err := errors.Join(writeErr, writer.Close()); err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}

// lowPortsArgs returns the options that let a sandbox bind ports below 1024 in its own network namespace. Bubblewrap
// writes the setting while it still has its capabilities, which a set-user-ID bubblewrap gives up too early.
func lowPortsArgs(r record, bubblewrap string) []string {
	info, err := os.Stat(bubblewrap)
	if err != nil || info.Mode()&fs.ModeSetuid != 0 {
		return nil
	}
	if !slices.Contains(r.Args, "--unshare-net") || !fsutil.Exists(provider.LowPortsFile) {
		return nil
	}
	return []string{"--file", strconv.Itoa(lowPortsFD), provider.LowPortsFile}
}
