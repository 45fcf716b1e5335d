package docker

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/mount"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// hostPathPlan says how a container gets the paths of provider.Spec.HostPaths.
type hostPathPlan struct {
	provider.HostPathResult
	// links are created by the guest when it starts.
	links []provider.HostPath
	// parents each get a small tmpfs that belongs to the sandbox's user, who has no privilege to create a link
	// elsewhere. The image has nothing in them that this user could reach.
	parents []string
}

// hostPathTmpfs returns the options of the tmpfs at each of hostPathPlan.parents.
func (p *containerPlan) hostPathTmpfs() map[string]string {
	const common = "rw,nosuid,nodev,size=1m,mode=0755,"
	options := common + fmt.Sprintf("uid=%d,gid=%d", p.user.uid, p.user.gid)
	if p.engine.Podman {
		options = common + "U,notmpcopyup"
	}
	tmpfs := map[string]string{}
	for _, dir := range p.hostPaths.parents {
		tmpfs[dir] = options
	}
	return tmpfs
}

// withMirrors returns the mounts with a copy, in each mirror, of every mount at or below the workspace.
func withMirrors(mounts []mount.Mount, mirrors []string) []mount.Mount {
	isReplaced := func(m mount.Mount) bool { return fsutil.BelowAny(mirrors, m.Target) }
	all := slices.DeleteFunc(slices.Clone(mounts), isReplaced)
	for _, m := range mounts {
		for _, target := range provider.MirrorPaths(m.Target, mirrors) {
			mirrored := m
			mirrored.Target = target
			all = append(all, mirrored)
		}
	}
	return all
}

// withMirrorPaths returns paths in the workspace, followed by their names in each mirror.
func withMirrorPaths(names, mirrors []string) []string {
	all := slices.Clone(names)
	for _, name := range names {
		all = append(all, provider.MirrorPaths(name, mirrors)...)
	}
	return all
}

// hostPathTargets returns the paths at which planHostPaths must know what the image has.
func hostPathTargets(spec provider.Spec) []string {
	var targets []string
	for _, p := range spec.HostPaths {
		if inMount, reason := spec.CheckHostPath(p); !inMount && reason == "" {
			targets = append(targets, p.Path)
		}
	}
	for _, m := range mountsOverImage(spec) {
		targets = append(targets, m.Target)
	}
	return slices.DeleteFunc(targets, isInHome)
}

// isInHome reports whether a path is in the sandbox's home directory, which never shows the image's files.
func isInHome(name string) bool {
	_, inHome := fsutil.Below(provider.HomeDir, name)
	return inHome
}

// mountsOverImage returns the user's mounts at their host paths, except for those that lie in another mount.
func mountsOverImage(spec provider.Spec) []provider.Mount {
	var mounts []provider.Mount
	for _, m := range spec.Mounts {
		if !m.AtHostPath {
			continue
		}
		if _, isNested := spec.EnclosingMount(path.Dir(m.Target)); !isNested {
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// resolveHostPaths finds out what the image has at the host paths, and plans them.
func resolveHostPaths(ctx context.Context, container *containerPlan, reader *imageDirsReader) (hostPathPlan, error) {
	image, err := reader.load(ctx)
	if err != nil {
		return hostPathPlan{}, err
	}
	return planHostPaths(container, image)
}

// hostPathPlanner makes the hostPathPlan of a container whose user has been chosen.
type hostPathPlanner struct {
	container *containerPlan
	image     imageDirs
	plan      hostPathPlan
}

// planHostPaths is a pure function. It never covers a file of the image that the sandbox's user could reach.
func planHostPaths(container *containerPlan, image imageDirs) (hostPathPlan, error) {
	p := &hostPathPlanner{container: container, image: image}
	for _, m := range mountsOverImage(container.spec) {
		if err := p.addMount(m); err != nil {
			return hostPathPlan{}, err
		}
	}
	for _, hostPath := range container.spec.HostPaths {
		if err := p.addHostPath(hostPath); err != nil {
			return hostPathPlan{}, err
		}
	}
	return p.plan, nil
}

func (p *hostPathPlanner) addMount(m provider.Mount) error {
	location := p.locate(m.Target)
	if location.conflict != "" {
		err := hint.New(fmt.Sprintf("cannot mount %s at its host path: %s", m.Target, location.conflict),
			"give it another destination, or replace the image's files with `--mount "+
				hint.ShellQuote(m.Source+":"+m.Target)+"`")
		return &provider.SettingError{Setting: "mount", Err: err}
	}
	p.addParent(location.closedDir)
	return nil
}

func (p *hostPathPlanner) addHostPath(hostPath provider.HostPath) error {
	inMount, reason := p.container.spec.CheckHostPath(hostPath)
	if reason != "" {
		return p.plan.Skip(hostPath, reason)
	}
	isPodman := p.container.engine.Podman
	if isPodman && strings.Contains(hostPath.Path, ",") {
		return p.plan.Skip(hostPath, "Podman cannot mount anything at a path with a comma")
	}
	if inMount {
		p.plan.Mirrors = append(p.plan.Mirrors, hostPath.Path)
		return nil
	}
	location := p.locate(hostPath.Path)
	mayLink := !hostPath.Required && !location.exists
	// Podman would read the rest of a tmpfs's path, after a colon, as options.
	mayAddParent := !isPodman || !strings.Contains(path.Dir(hostPath.Path), ":")
	switch {
	case location.conflict != "":
		return p.plan.Skip(hostPath, location.conflict)
	case mayLink && location.isWritable:
		p.plan.links = append(p.plan.links, p.container.spec.AsLink(hostPath))
	case mayLink && !location.hasParent && mayAddParent:
		p.addParent(path.Dir(hostPath.Path))
		p.plan.links = append(p.plan.links, p.container.spec.AsLink(hostPath))
	case hostPath.CanMirror():
		p.plan.Mirrors = append(p.plan.Mirrors, hostPath.Path)
	default:
		return p.plan.Skip(hostPath, "the sandbox's user cannot create a link there")
	}
	p.addParent(location.closedDir)
	return nil
}

func (p *hostPathPlanner) addParent(dir string) {
	if dir != "" && !slices.Contains(p.plan.parents, dir) {
		p.plan.parents = append(p.plan.parents, dir)
	}
}

// imageLocation describes a path in a container as the sandbox's user finds it, before anything is put there.
type imageLocation struct {
	// conflict, unless it is empty, says which of the image's files are in the way.
	conflict string
	// closedDir, unless it is empty, is a directory above the path that the user cannot enter, such as /root.
	closedDir string
	// exists means that the path is an empty directory. hasParent means that the directory above it exists.
	exists, hasParent bool
	// isWritable means that the user can create the path.
	isWritable bool
}

func (p *hostPathPlanner) locate(target string) imageLocation {
	container := p.container
	if isInHome(target) {
		return imageLocation{isWritable: true}
	}
	_, inTmp := fsutil.Below(provider.TmpDir, target)
	if inTmp && container.tmpfs()[provider.TmpDir] != "" {
		topmost := pathsDownTo(target)[1]
		return imageLocation{isWritable: !p.engineCreates(topmost)}
	}
	parent := imageDir{State: dirInUse, Mode: 0o755}
	for _, name := range pathsDownTo(target) {
		dir, _ := p.image.at(name)
		switch {
		case dir.State == dirMissing:
			isWritable := !container.spec.ReadOnly && p.permits(parent, permissionWrite) && !p.engineCreates(name)
			return imageLocation{hasParent: name == target, isWritable: isWritable}
		case dir.State == notADir:
			return imageLocation{conflict: "the image has a file or a symbolic link at " + name}
		case name == target && dir.State == dirInUse:
			return imageLocation{conflict: "the image has its own files there"}
		case name != target && !p.permits(dir, permissionEnter):
			return imageLocation{closedDir: name}
		}
		parent = dir
	}
	return imageLocation{exists: true, hasParent: true}
}

// engineCreates reports whether the engine creates a missing directory on the way to a mount point, which then belongs
// to root, and so is closed to another user.
func (p *hostPathPlanner) engineCreates(dir string) bool {
	if p.container.user.uid == 0 {
		return false
	}
	targets := slices.Concat(p.plan.Mirrors, p.plan.parents)
	for _, m := range p.container.spec.Mounts {
		targets = append(targets, m.Target)
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		_, below := fsutil.Below(dir, target)
		return below
	})
}

// The bits of a directory's mode, for one class of users.
const (
	permissionEnter fs.FileMode = 0o1
	permissionWrite fs.FileMode = 0o2
)

// permits reports whether the sandbox's user has a permission for a directory of the image.
func (p *hostPathPlanner) permits(dir imageDir, permission fs.FileMode) bool {
	const ownerShift, groupShift = 6, 3
	user := p.container.user
	switch {
	case user.uid == 0:
		return true
	case p.container.engine.Remapped: // The image's owners are shifted, and the sandbox's user is not.
		return dir.Mode&permission != 0
	case dir.UID == user.uid:
		return dir.Mode&(permission<<ownerShift) != 0
	case dir.GID == user.gid:
		return dir.Mode&(permission<<groupShift) != 0
	}
	return dir.Mode&permission != 0
}
