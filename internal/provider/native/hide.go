//go:build linux && (amd64 || arm64)

package native

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// userDirs returns the user's home directory, checkout and git directory, which must stay hidden
// even if they lie in a system directory. One that is itself a system directory is left out.
func (p *Provider) userDirs(spec provider.Spec) []string {
	dirs := []string{p.options.Env.Get("HOME"), p.options.Checkout}
	for _, m := range spec.Mounts {
		_, isPrivate := fsutil.Below(provider.PrivateDir, m.Target)
		if isPrivate && filepath.Base(m.Source) == "objects" {
			dirs = append(dirs, filepath.Dir(m.Source)) // The parent of git's objects is a git directory.
		}
	}
	return slices.DeleteFunc(resolveExisting(dirs), func(dir string) bool { return slices.Contains(systemDirs(), dir) })
}

func findPrivateEtc() []string { return privateFiles("/etc", 3) }

// privateFiles returns the files and directories, up to depth levels below dir, that the current user may read
// and other users may not. For root they include the host's private keys.
func privateFiles(dir string, depth int) []string {
	const readableByAll = 0o004
	var private []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		switch {
		case info.Mode()&readableByAll == 0:
			if unix.Access(file, unix.R_OK) == nil && (info.IsDir() || info.Size() > 0) {
				private = append(private, file)
			}
		case info.IsDir() && depth > 1:
			private = append(private, privateFiles(file, depth-1)...)
		}
	}
	return private
}

// removeBindsFrom removes the selected bind mounts whose source is at or below a resolved host path.
func removeBindsFrom(v *view, dir string, selected func(layer) bool) {
	v.layers = slices.DeleteFunc(v.layers, func(l layer) bool {
		_, within := fsutil.Within(dir, l.source)
		return within && l.isBind() && selected(l)
	})
}

// hideSocketsArgs returns the arguments to add to args to hide the sockets that servers keep in the given system
// directories, such as a database's socket in /opt. socketTable is the content of /proc/net/unix.
// Sockets come and go, so these arguments are worked out at each start, and are not in the record.
func hideSocketsArgs(args []string, socketTable, emptyFile string, system []string) []string {
	existing := parseMounts(args)
	v := &view{layers: slices.Clone(existing), emptyFile: emptyFile}
	for _, socket := range resolveExisting(socketPaths(socketTable)) {
		v.hide(socket, func(l layer) bool { return slices.Contains(system, l.target) })
	}
	v.layers = slices.DeleteFunc(v.layers, func(l layer) bool { return slices.Contains(existing, l) })
	return v.args()
}

// socketPaths returns the absolute paths in the content of /proc/net/unix that are still sockets.
func socketPaths(socketTable string) []string {
	var paths []string
	for line := range strings.Lines(socketTable) {
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if name == "" {
			continue
		}
		if info, err := os.Stat("/" + name); err == nil && info.Mode().Type() == fs.ModeSocket {
			paths = append(paths, "/"+name)
		}
	}
	return paths
}

// protectKernelArgs returns the arguments that stop root from changing the kernel's settings. The kernel lets
// their owner write them without any capability, and bubblewrap leaves /proc/sys writable.
func protectKernelArgs() []string {
	if os.Getuid() != 0 {
		return nil
	}
	var args []string
	for _, name := range strings.Fields("sys sysrq-trigger irq bus fs acpi asound scsi driver dynamic_debug") {
		args = append(args, "--ro-bind-try", "/proc/"+name, "/proc/"+name)
	}
	// The host may mount this file system on demand, and it would then appear writable in the sandbox.
	const binfmtMisc = "/proc/sys/fs/binfmt_misc"
	if fsutil.Exists(binfmtMisc) {
		args = append(args, tmpfs, binfmtMisc, remountReadOnly, binfmtMisc)
	}
	return args
}
