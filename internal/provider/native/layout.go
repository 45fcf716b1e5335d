//go:build linux && (amd64 || arm64)

package native

import (
	"maps"
	"os"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// layout is the plan for a sandbox's namespaces, environment and file system.
type layout struct {
	// args is the value of record.Args.
	args      []string
	hostPaths hostPathPlan
	// hiddenPaths is the value of provider.Applied.HiddenPaths.
	hiddenPaths []string
	// files are the files to write in the sandbox's directory.
	files []ownFile
	// image is the value of record.Image, and layerEntries is what the writable layer starts with.
	image        *imageRecord
	layerEntries []layerEntry
}

// ownFile is a file that the provider writes for a sandbox.
type ownFile struct{ name, content string }

// systemDirs returns the host directories that a sandbox without an image sees, where they exist.
// /run and /var are left out, because they hold the sockets and most of the files that change.
func systemDirs() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys",
		"/nix/store", "/gnu/store", "/var/lib/ca-certificates",
	}
}

// planLayout decides what a sandbox of the host's tools sees. It changes nothing on the host.
// guest is the host path of the guest.
func (p *Provider) planLayout(spec provider.Spec, dir sandboxDir, guest string) (layout, error) {
	sockets := p.options.Sockets()
	if err := provider.RefuseSockets(spec.Mounts, sockets); err != nil {
		return layout{}, err
	}
	v := &view{emptyFile: dir.path(blankFile)}
	addSpecMounts(v, spec, dir)
	addSandboxFiles(v, dir, guest)
	// The layers so far were asked for. The later ones show parts of the host automatically.
	requested := slices.Clone(v.layers)
	isAutomatic := func(l layer) bool { return !slices.Contains(requested, l) }

	addSystemDirs(v)
	if spec.Network == provider.NetworkHost {
		addResolverConfig(v)
	} else {
		addResolverFiles(v, dir)
	}
	// Toolchains are added after the user's directories are hidden, because many lie in the home directory.
	for _, private := range slices.Concat(p.takePrivateEtc(), p.userDirs(spec)) {
		v.hide(private, isAutomatic)
	}
	env := p.addToolchains(v, spec)
	if stateDir, err := fsutil.Resolve(p.options.StateDir); err == nil {
		v.hide(stateDir, isAutomatic)
	}
	denied := resolveExisting(p.options.DenyRead)
	for _, file := range denied {
		removeBindsFrom(v, file, isAutomatic)
	}
	for _, file := range slices.Concat(sockets, denied) {
		v.hide(file, func(layer) bool { return true })
	}
	hostPaths, err := addHostPaths(v, spec, dir, "")
	if err != nil {
		return layout{}, err
	}

	userName := p.userName()
	env["HOME"] = provider.HomeDir
	env["USER"] = userName
	return layout{
		args:        slices.Concat(isolationArgs(spec), envArgs(env), deviceArgs(spec), v.args()),
		hostPaths:   hostPaths,
		hiddenPaths: v.hiddenPaths(),
		files:       append(resolverFiles(), ownFile{name: passwdFile, content: passwdFor(userName)}),
	}, nil
}

func deviceArgs(spec provider.Spec) []string {
	return append([]string{"--proc", "/proc", "--dev", "/dev"}, shmArgs(spec.ShmSize)...)
}

func isolationArgs(spec provider.Spec) []string {
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--new-session", "--as-pid-1", "--cap-drop", "ALL", "--chdir", "/",
	}
	if spec.Network != provider.NetworkHost {
		args = append(args, "--unshare-net")
	}
	return args
}

func envArgs(env map[string]string) []string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		args = append(args, "--setenv", name, env[name])
	}
	return args
}

// addSpecMounts adds the mounts, the workspace volume and the cache that the spec asks for.
func addSpecMounts(v *view, spec provider.Spec, dir sandboxDir) {
	for _, m := range spec.Mounts {
		switch {
		case m.Source == "":
			v.add(layer{option: tmpfs, target: m.Target})
		case m.Writable:
			v.add(layer{option: writable, source: m.Source, target: m.Target})
		default:
			v.add(layer{option: readOnly, source: m.Source, target: m.Target})
		}
	}
	if spec.WorkspaceVolume {
		v.add(layer{option: writable, source: dir.path(workspaceDir), target: provider.WorkspaceDir})
	}
	if spec.Cache != "" {
		v.add(layer{option: writable, source: spec.Cache, target: provider.CacheDir})
	}
}

// addSandboxFiles adds the guest, and the files and directories that every sandbox has for itself.
func addSandboxFiles(v *view, dir sandboxDir, guest string) {
	// These directories are on disk, and not in a tmpfs, because the sandbox may have no memory limit.
	v.add(layer{option: writable, source: dir.path(homeDir), target: provider.HomeDir})
	v.add(layer{option: writable, source: dir.path(tmpDir), target: "/tmp"})
	// This is a directory rather than a link to /tmp, so that host paths below it can appear at their own places.
	v.add(layer{option: writable, source: dir.path(varTmpDir), target: "/var/tmp"})
	v.add(layer{option: readOnly, source: guest, target: provider.GuestPath})
	v.add(layer{option: readOnly, source: dir.path(passwdFile), target: "/etc/passwd"})
}

// addSystemDirs adds systemDirs. One that is a link on the host, as /bin often is, is the same link in the sandbox.
func addSystemDirs(v *view) {
	for _, name := range systemDirs() {
		if destination, err := os.Readlink(name); err == nil {
			v.add(layer{option: symlink, source: destination, target: name})
		} else if fsutil.IsDir(name) {
			v.add(layer{option: readOnly, source: name, target: name})
		}
	}
}

// addResolverConfig adds the file that /etc/resolv.conf links to, if that lies outside the view, as in /run.
func addResolverConfig(v *view) {
	file, err := fsutil.Resolve("/etc/resolv.conf")
	if err == nil && v.layerAt(file) == (layer{}) {
		v.add(layer{option: readOnly, source: file, target: file})
	}
}

// resolveExisting resolves the links in each host path, and leaves out the paths that do not exist.
func resolveExisting(paths []string) []string {
	var resolved []string
	for _, name := range paths {
		if file, err := fsutil.Resolve(name); err == nil && name != "" {
			resolved = append(resolved, file)
		}
	}
	return resolved
}
