//go:build linux && (amd64 || arm64)

package native

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/rootfs"
	"parallel-cc/internal/tunnel"
)

// imagePlanner plans the layout of a sandbox whose root is an image.
type imagePlanner struct {
	spec  provider.Spec
	dir   sandboxDir
	image rootfs.Image
	tree  imageTree
	// hasLayer means that the sandbox gets a writable layer over the image.
	hasLayer bool
	view     *view
}

// planImageLayout is planLayout for a sandbox with an image.
func (p *Provider) planImageLayout(
	spec provider.Spec, dir sandboxDir, guest string, image rootfs.Image, hasLayer bool,
) (layout, error) {
	sockets := p.options.Sockets()
	if err := provider.RefuseSockets(spec.Mounts, sockets); err != nil {
		return layout{}, err
	}
	v := &view{emptyFile: dir.path(blankFile)}
	planner := imagePlanner{
		spec:     spec,
		dir:      dir,
		image:    image,
		tree:     imageTree(image.Root),
		hasLayer: hasLayer,
		view:     v,
	}
	addSpecMounts(v, spec, dir)
	planner.addOwnDirs(guest)
	if err := planner.checkMountsAtHostPaths(); err != nil {
		return layout{}, err
	}
	for _, file := range slices.Concat(sockets, resolveExisting(p.options.DenyRead)) {
		v.hide(file, func(layer) bool { return true })
	}
	hostPaths, err := addHostPaths(v, spec, dir, planner.tree)
	if err != nil {
		return layout{}, err
	}
	result := layout{hostPaths: hostPaths, hiddenPaths: v.hiddenPaths()}
	// The sandbox cannot rename a mount point, so it cannot put another program at the guest's path.
	v.add(layer{option: tmpfs, target: provider.PrivateDir})

	userName, err := planner.addEtcFiles(&result, p.userName())
	if err != nil {
		return layout{}, err
	}
	// Bubblewrap would set a variable in its own process too, and the guest's runtime would obey those for Go.
	// So the image's variables reach the commands through a file.
	result.files = append(result.files, ownFile{name: imageEnvFile, content: strings.Join(image.Env, "\x00")})
	v.add(layer{option: readOnly, source: dir.path(imageEnvFile), target: tunnel.ImageEnvFile})

	if err := planner.followImageLinks(); err != nil {
		return layout{}, err
	}
	if hasLayer {
		result.layerEntries = planner.takeLayerEntries(&result)
	}
	result.image = &imageRecord{ID: image.ID, HasLayer: hasLayer, MountPoints: planner.mountPoints()}
	result.args = slices.Concat(isolationArgs(spec), envArgs(planner.initEnv(userName)), deviceArgs(spec), v.args())
	return result, nil
}

// addOwnDirs adds the guest, and the directories that do not come from the image.
func (p imagePlanner) addOwnDirs(guest string) {
	addOwnDir := func(name, target string) {
		p.view.add(layer{option: writable, source: p.dir.path(name), target: target})
	}
	addOwnDir(homeDir, provider.HomeDir)
	// As on Docker, the image's own /tmp stays if everyone can write it.
	hasTmp := p.tree.hasDir(provider.TmpDir) && p.tree.lstat(provider.TmpDir).Mode().Perm() == fs.ModePerm
	if !p.hasLayer || !hasTmp {
		addOwnDir(tmpDir, provider.TmpDir)
	}
	if !p.hasLayer && p.tree.hasEmptyDir("/var/tmp") {
		addOwnDir(varTmpDir, "/var/tmp")
	}
	p.view.add(layer{option: readOnly, source: guest, target: provider.GuestPath})
	p.view.add(layer{option: readOnly, source: "/sys", target: "/sys"})
}

// checkMountsAtHostPaths refuses a mount that would cover the image's files although the user named no destination.
func (p imagePlanner) checkMountsAtHostPaths() error {
	for _, m := range p.spec.Mounts {
		if !m.AtHostPath || p.view.layerAt(path.Dir(m.Target)) != (layer{}) {
			continue
		}
		if conflict, _ := p.tree.inspectHostPath(m.Target); conflict != "" {
			return settingError("mount", fmt.Sprintf("cannot mount %s at its host path: %s", m.Target, conflict),
				"give it another destination, or replace the image's files with `--mount "+
					hint.ShellQuote(m.Source+":"+m.Target)+"`")
		}
	}
	return nil
}

// addEtcFiles adds the sandbox's own files in /etc, and returns the name of the sandbox's user.
func (p imagePlanner) addEtcFiles(result *layout, preferredName string) (string, error) {
	passwd, err := p.tree.readAccountFile("/etc/passwd")
	if err != nil {
		return "", err
	}
	group, err := p.tree.readAccountFile("/etc/group")
	if err != nil {
		return "", err
	}
	fromImage := accounts.Files{Passwd: accounts.File(passwd), Group: accounts.File(group)}
	users, userName := fromImage.WithUser(os.Getuid(), os.Getgid(), preferredName)
	files := []ownFile{
		{name: passwdFile, content: string(users.Passwd)},
		{name: groupFile, content: string(users.Group)},
	}
	if p.spec.Network == provider.NetworkHost {
		p.addHostResolverFiles()
	} else {
		files = append(files, resolverFiles()...)
	}
	for _, file := range files {
		p.view.add(layer{option: readOnly, source: p.dir.path(file.name), target: "/etc/" + file.name})
	}
	result.files = append(result.files, files...)

	// Some images keep the directory of the time zones, with nothing but UTC in it.
	if !p.tree.hasFile("/usr/share/zoneinfo/Europe/London") {
		p.view.add(layer{option: writable, source: p.dir.path(zonesDir), target: tunnel.ZoneDir})
	}
	return userName, nil
}

func (p imagePlanner) addHostResolverFiles() {
	for _, name := range []string{"/etc/" + resolverFile, "/etc/" + hostsFile} {
		if file, err := fsutil.Resolve(name); err == nil {
			p.view.add(layer{option: readOnly, source: file, target: name})
		}
	}
}

// initEnv returns the variables that take the place of the image's.
func (p imagePlanner) initEnv(userName string) map[string]string {
	env := map[string]string{"HOME": provider.HomeDir}
	if !slices.ContainsFunc(p.image.Env, func(entry string) bool { return strings.HasPrefix(entry, "USER=") }) {
		env["USER"] = userName
	}
	return env
}

// followImageLinks moves each layer that lies below one of the image's links, such as /lib or /var/run, to where the
// link leads. Bubblewrap would follow the link while it can still reach the host's files. A link at the layer's own
// path is not followed: the layer takes its place.
func (p imagePlanner) followImageLinks() error {
	outer := p.view.outerLayers()
	places := kernelDirs()
	moves := map[string]string{}
	for _, l := range outer {
		parent, err := p.tree.resolve(path.Dir(l.target))
		if err != nil {
			return hint.With(err, "repair the image, or use another one")
		}
		moves[l.target] = path.Join(parent, path.Base(l.target))
		places = append(places, moves[l.target])
	}
	// Inside another mount, bubblewrap would create a mount point among the user's files.
	for _, l := range outer {
		if place := moves[l.target]; place != l.target && countOverlaps(places, place) > 1 {
			return hint.New(fmt.Sprintf("the image has a symbolic link that leads from %s to %s, "+
				"where the sandbox has another mount", l.target, place),
				"remove the link from the image, or use another one")
		}
	}
	for i, l := range p.view.layers {
		for from, to := range moves { // At most one of them holds the layer.
			if relative, below := fsutil.Below(from, l.target); below {
				p.view.layers[i].target = path.Join(to, relative)
			}
		}
	}
	return nil
}

// countOverlaps counts the paths that are at, above or below name.
func countOverlaps(paths []string, name string) int {
	count := 0
	for _, other := range paths {
		_, isAbove := fsutil.Below(other, name)
		_, isBelow := fsutil.Below(name, other)
		if isAbove || isBelow {
			count++
		}
	}
	return count
}

// kernelDirs returns the mount points of deviceArgs.
func kernelDirs() []string { return []string{"/proc", "/dev"} }

// takeLayerEntries takes from the view what the writable layer can simply hold, which saves a mount for each.
// The links must go there in any case, because bubblewrap could not create them again after a stop.
func (p imagePlanner) takeLayerEntries(result *layout) []layerEntry {
	var entries []layerEntry
	for _, l := range p.view.outerLayers() {
		file := slices.IndexFunc(result.files, func(f ownFile) bool { return p.dir.path(f.name) == l.source })
		switch {
		case l.option == symlink:
			entries = append(entries, layerEntry{path: l.target, kind: linkKind, content: l.source})
		case l.source == p.dir.path(zonesDir):
			entries = append(entries, layerEntry{path: l.target, kind: dirKind})
		case file >= 0:
			entries = append(entries, layerEntry{path: l.target, kind: fileKind, content: result.files[file].content})
			result.files = slices.Delete(result.files, file, file+1)
		default:
			continue
		}
		p.view.layers = slices.DeleteFunc(p.view.layers, func(other layer) bool { return other == l })
	}
	return entries
}

// mountPoints returns the paths in the image's own file system at which bubblewrap puts something.
func (p imagePlanner) mountPoints() []mountPoint {
	var points []mountPoint
	for _, dir := range kernelDirs() {
		points = append(points, mountPoint{Path: dir, Kind: dirKind})
	}
	for _, l := range p.view.outerLayers() {
		points = append(points, mountPoint{Path: l.target, Kind: p.dir.kindOf(l)})
	}
	return points
}
