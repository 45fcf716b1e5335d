//go:build linux && (amd64 || arm64)

package native

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// layer is one of bubblewrap's operations on the file system.
type layer struct {
	option string
	// source is resolved for a mount, and is the target of a link.
	source, target string
	// sealed makes a tmpfs read-only once all that goes into it is there.
	sealed bool
}

// The options of layers.
const (
	readOnly = "--ro-bind"
	writable = "--bind"
	symlink  = "--symlink"
	tmpfs    = "--tmpfs"
)

func (l layer) isMount() bool { return l.option == readOnly || l.option == writable }

// view is a sandbox's file system, which starts empty.
type view struct {
	layers []layer
	// blank is an empty file, to cover another with.
	blank string
}

// add lets the first layer with a target stay.
func (v *view) add(l layer) {
	if !slices.ContainsFunc(v.layers, func(other layer) bool { return other.target == l.target }) {
		v.layers = append(v.layers, l)
	}
}

// over returns the layer that a path inside lies on. The zero layer is the empty root.
func (v *view) over(inside string) (top layer) {
	for _, l := range v.layers {
		if _, below := fsutil.Below(l.target, inside); below && len(l.target) > len(top.target) {
			top = l
		}
	}
	return top
}

// cover hides a resolved host path from each mount that shows it and that chosen picks.
func (v *view) cover(file string, chosen func(layer) bool) {
	for _, l := range slices.Clone(v.layers) {
		name, within := fsutil.Within(l.source, file)
		inside := path.Join(l.target, name)
		if !l.isMount() || !within || !chosen(l) || v.over(inside) != l {
			continue
		}
		v.layers = slices.DeleteFunc(v.layers, func(other layer) bool { return other.target == inside })
		if fsutil.IsDir(file) {
			v.add(layer{option: tmpfs, target: inside, sealed: true})
		} else {
			v.add(layer{option: readOnly, source: v.blank, target: inside})
		}
	}
}

// args puts each layer after those that it lies on.
func (v *view) args() (args []string) {
	var seals []string
	slices.SortStableFunc(v.layers, func(a, b layer) int { return cmp.Compare(strings.Count(a.target, "/"), strings.Count(b.target, "/")) })
	for _, l := range v.layers {
		if args = append(args, l.option); l.source != "" {
			args = append(args, l.source)
		}
		if args = append(args, l.target); l.sealed {
			seals = append(seals, "--remount-ro", l.target)
		}
	}
	return append(args, seals...)
}

// systemDirs are shown where they exist. Sockets, and most of what changes, are in /run and /var, which are not.
func systemDirs() []string {
	return strings.Fields("/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /var/lib/ca-certificates")
}

// planView returns bubblewrap's arguments, but for those that depend on how it is started.
func (p *Provider) planView(spec provider.Spec, d dir, guest string) ([]string, error) {
	v := &view{blank: d.file("blank")}
	sockets := p.options.Sockets()
	if err := provider.RefuseSockets(spec.Mounts, sockets); err != nil {
		return nil, err
	}
	v.addOwn(spec, d, guest)
	own := slices.Clone(v.layers)
	v.addSystem(spec.Network == provider.NetworkHost)
	fromHost := func(l layer) bool { return !slices.Contains(own, l) }
	for _, private := range append(privateIn("/etc", 3), p.homes(spec)...) {
		v.cover(private, fromHost)
	}
	env := p.addTools(v, spec.Mounts)
	if state, err := fsutil.Resolve(p.options.StateDir); err == nil {
		v.cover(state, fromHost)
	}
	for _, denied := range p.options.DenyRead {
		if file, err := fsutil.Resolve(denied); err == nil {
			v.layers = slices.DeleteFunc(v.layers, func(l layer) bool {
				_, within := fsutil.Within(file, l.source)
				return within && l.isMount() && fromHost(l)
			})
			sockets = append(sockets, file)
		}
	}
	for _, file := range sockets {
		v.cover(file, func(layer) bool { return true })
	}
	if err := v.addCheckoutLink(p.options.Checkout, d); err != nil {
		return nil, err
	}

	args := []string{"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--chdir", "/"}
	if spec.Network != provider.NetworkHost {
		args = append(args, "--unshare-net")
	}
	env["HOME"], env["USER"] = provider.HomeDir, p.userName()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		args = append(args, "--setenv", name, env[name])
	}
	return slices.Concat(args, []string{"--proc", "/proc", "--dev", "/dev"}, v.args()), d.writeAccounts(p.userName())
}

// addOwn adds what the spec asks for, and the sandbox's own directories.
func (v *view) addOwn(spec provider.Spec, d dir, guest string) {
	for _, m := range spec.Mounts {
		switch {
		case m.Source == "":
			v.add(layer{option: tmpfs, target: m.Target, sealed: true})
		case m.Writable:
			v.add(layer{option: writable, source: m.Source, target: m.Target})
		default:
			v.add(layer{option: readOnly, source: m.Source, target: m.Target})
		}
	}
	if spec.WorkspaceVolume {
		v.add(layer{option: writable, source: d.file(workspaceDir), target: provider.WorkspaceDir})
	}
	if spec.Cache != "" {
		v.add(layer{option: writable, source: spec.Cache, target: provider.CacheDir})
	}
	// On disk, since there may be no limit on memory.
	v.add(layer{option: writable, source: d.file("home"), target: provider.HomeDir})
	v.add(layer{option: writable, source: d.file("tmp"), target: "/tmp"})
	v.add(layer{option: symlink, source: "/tmp", target: "/var/tmp"})
	v.add(layer{option: readOnly, source: guest, target: provider.GuestPath})
	v.add(layer{option: readOnly, source: d.file("passwd"), target: "/etc/passwd"})
}

func (v *view) addSystem(hostNetwork bool) {
	for _, name := range systemDirs() {
		if target, err := os.Readlink(name); err == nil {
			v.add(layer{option: symlink, source: target, target: name})
		} else if fsutil.IsDir(name) {
			v.add(layer{option: readOnly, source: name, target: name})
		}
	}
	if resolver, err := fsutil.Resolve("/etc/resolv.conf"); err == nil && hostNetwork && v.over(resolver).option == "" {
		v.add(layer{option: readOnly, source: resolver, target: resolver})
	}
}

// addCheckoutLink lets the checkout's own path work inside, as a virtual environment needs.
func (v *view) addCheckoutLink(checkout string, d dir) error {
	holdsOthers := slices.ContainsFunc(v.layers, func(l layer) bool { _, below := fsutil.Below(checkout, l.target); return below })
	switch under := v.over(checkout); {
	case checkout == "" || holdsOthers:
	case under.option == "" || under.option == tmpfs:
		v.add(layer{option: symlink, source: provider.WorkspaceDir, target: checkout})
	case under.source == d.file("tmp") && !fsutil.Exists(under.source):
		// This /tmp lasts, so the link is made once, before a sandbox can have put anything in its way.
		link := filepath.Join(under.source, strings.TrimPrefix(checkout, under.target))
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		return os.Symlink(provider.WorkspaceDir, link)
	}
	return nil
}

// mountsIn reads the layers back from bubblewrap's arguments, but for links.
func mountsIn(args []string) (layers []layer) {
	for i, option := range args {
		switch {
		case (option == readOnly || option == writable) && i+2 < len(args):
			layers = append(layers, layer{option: option, source: args[i+1], target: args[i+2]})
		case option == tmpfs && i+1 < len(args):
			layers = append(layers, layer{option: option, target: args[i+1]})
		}
	}
	return layers
}

// mounts returns the host's paths that the sandbox has.
func (r record) mounts() (mounts []provider.Mount) {
	for _, l := range mountsIn(r.Args) {
		mounts = append(mounts, provider.Mount{Source: l.source, Target: l.target, Writable: l.option == writable})
	}
	return mounts
}

// covers returns the paths inside that are covered with the file blank, or with an empty directory.
func (r record) covers(blank string) (targets []string) {
	for _, l := range mountsIn(r.Args) {
		if l.option == tmpfs || l.source == blank {
			targets = append(targets, l.target)
		}
	}
	return targets
}

// sealKernel returns the arguments that keep root from the machine's settings. The kernel lets
// their owner write them with no capability, and bubblewrap leaves /proc/sys writable.
func sealKernel() (args []string) {
	if os.Getuid() != 0 {
		return nil
	}
	for _, name := range strings.Fields("sys sysrq-trigger irq bus fs acpi asound scsi driver dynamic_debug") {
		args = append(args, "--ro-bind-try", "/proc/"+name, "/proc/"+name)
	}
	// What the host mounts here on demand would arrive writable.
	if formats := "/proc/sys/fs/binfmt_misc"; fsutil.Exists(formats) {
		args = append(args, tmpfs, formats, "--remount-ro", formats)
	}
	return args
}

// coverSockets returns what to add to args to hide the sockets that servers keep in system directories,
// such as a database's in /opt. The table is /proc/net/unix. They come and go, so no record holds them.
func coverSockets(args []string, table, blank string, system []string) []string {
	v := &view{layers: mountsIn(args), blank: blank}
	shown := slices.Clone(v.layers)
	for line := range strings.Lines(table) {
		_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if info, err := os.Stat("/" + name); name == "" || err != nil || info.Mode().Type() != fs.ModeSocket {
			continue
		}
		if file, err := fsutil.Resolve("/" + name); err == nil {
			v.cover(file, func(l layer) bool { return slices.Contains(system, l.target) })
		}
	}
	v.layers = slices.DeleteFunc(v.layers, func(l layer) bool { return slices.Contains(shown, l) })
	return v.args()
}

// homes returns what is the user's own, even if it lies in a system directory.
func (p *Provider) homes(spec provider.Spec) (dirs []string) {
	candidates := []string{p.options.Getenv("HOME"), p.options.Checkout}
	for _, m := range spec.Mounts {
		if _, ours := fsutil.Below(provider.PrivateDir, m.Target); ours && filepath.Base(m.Source) == "objects" {
			candidates = append(candidates, filepath.Dir(m.Source)) // a git directory
		}
	}
	for _, dir := range candidates {
		if resolved, err := fsutil.Resolve(dir); err == nil && dir != "" && !slices.Contains(systemDirs(), resolved) {
			dirs = append(dirs, resolved)
		}
	}
	return dirs
}

// privateIn returns what we may read below dir and other users may not. For root that includes the machine's keys.
func privateIn(dir string, depth int) (private []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		switch info, err := entry.Info(); {
		case err != nil:
		case info.Mode()&0o004 == 0:
			if unix.Access(file, unix.R_OK) == nil && (info.IsDir() || info.Size() > 0) {
				private = append(private, file)
			}
		case info.IsDir() && depth > 1:
			private = append(private, privateIn(file, depth-1)...)
		}
	}
	return private
}

func (p *Provider) userName() string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if os.Getuid() == 0 {
		return "root"
	}
	if name := p.options.Getenv("USER"); name != "" && name != "root" && strings.Trim(name, allowed) == "" {
		return name
	}
	return "sandbox"
}

// writeAccounts gives the user the sandbox's home, since ssh and Java ask this file and not HOME. No other user exists inside.
func (d dir) writeAccounts(name string) error {
	accounts := fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", name, os.Getuid(), os.Getgid(), provider.HomeDir)
	if os.Getuid() != 0 {
		accounts += "root:x:0:0::/root:/bin/sh\n"
	}
	return fsutil.WriteVolatile(d.file("passwd"), []byte(accounts), 0o644)
}

func (d dir) furnish(spec provider.Spec) error {
	err := errors.Join(os.MkdirAll(d.file("home"), 0o700), os.MkdirAll(d.file("tmp"), 0o700), os.Chmod(d.file("tmp"), fs.ModeSticky|0o777), os.WriteFile(d.file("blank"), nil, 0o644))
	if spec.WorkspaceVolume {
		err = errors.Join(err, os.MkdirAll(d.file(workspaceDir), 0o755))
	}
	return errors.Join(err, os.RemoveAll(d.file(infoFile)))
}
