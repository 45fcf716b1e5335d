package provider

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// TmpDir is the directory for temporary files, which every sandbox can write.
const TmpDir = "/tmp"

// HostPath is a path by which the host knows the checkout, and which should lead to the workspace in the sandbox too.
//
// A provider makes it a symbolic link where it can, because programs then see one directory and not two: a rename
// between the two names works, and git accepts either name. Otherwise the provider makes it a mirror, which is a second
// mount of the workspace and of every mount in the workspace.
type HostPath struct {
	Path string `json:"path"`
	// Source is Path with the host's symbolic links resolved.
	Source string `json:"source"`
	// Target is WorkspaceDir, or a directory below it if Path is the host's link to a part of the checkout.
	Target string `json:"target"`
	// Required means that Path must be a mirror, because commands run there. If it cannot be, Create fails.
	Required bool `json:"required,omitempty"`
}

// CanMirror reports whether the path names the whole workspace, as a mirror does.
func (p HostPath) CanMirror() bool { return p.Target == WorkspaceDir }

// HostPathResult says what a provider made of Spec.HostPaths.
type HostPathResult struct {
	// Mirrors are the paths that are mirrors. Each replaces any mount that the Spec has at or below it.
	Mirrors []string
	// Skipped are the paths that do not lead to the workspace.
	Skipped []SkippedPath
}

// SkippedPath is a HostPath that a sandbox does not have.
type SkippedPath struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Skip records that the sandbox cannot have a path. It returns an error if the path is required.
func (r *HostPathResult) Skip(p HostPath, reason string) error {
	if p.Required {
		return hint.New(fmt.Sprintf("the checkout cannot be at its host path %s in the sandbox: %s", p.Path, reason),
			"remove --workspace-path host, and give each --mount a destination, as in `--mount ../lib:/mnt/lib`")
	}
	r.Skipped = append(r.Skipped, SkippedPath{Path: p.Path, Reason: reason})
	return nil
}

// MirrorPaths returns the paths that the mirrors have for a path in the workspace, and none for any other path.
func MirrorPaths(name string, mirrors []string) []string {
	relative, inWorkspace := fsutil.Below(WorkspaceDir, name)
	if !inWorkspace {
		return nil
	}
	var names []string
	for _, mirror := range mirrors {
		names = append(names, path.Join(mirror, relative))
	}
	return names
}

// WorkspacePath returns the name below WorkspaceDir of a path that starts with one of hostPaths. It returns any other
// path unchanged, and so too a path in a checkout such as /workspace/app, which means something else in a sandbox.
func WorkspacePath(name string, hostPaths []HostPath) string {
	for _, p := range hostPaths {
		if relative, below := fsutil.Below(p.Path, name); below && ReservedReason(p.Path) == "" {
			return path.Join(p.Target, relative)
		}
	}
	return name
}

// WorkspaceRoot returns the path at which commands see the top of the checkout.
func WorkspaceRoot(hostPaths []HostPath) string {
	for _, p := range hostPaths {
		if p.Required {
			return p.Path
		}
	}
	return WorkspaceDir
}

// AsLink returns p with the target that a symbolic link needs. That is in the mount in which commands run, because git
// and Go accept no path in another, and ".." must lead to the user's mounts.
func (s Spec) AsLink(p HostPath) HostPath {
	relative, _ := fsutil.Below(WorkspaceDir, p.Target)
	p.Target = path.Join(WorkspaceRoot(s.HostPaths), relative)
	return p
}

// ReservedReason says why no sandbox can show a host path at the same path. It returns "" if a sandbox can.
func ReservedReason(name string) string {
	if name == "/" {
		return "it would cover the whole sandbox"
	}
	for _, dir := range []string{WorkspaceDir, PrivateDir, RuntimeDir, "/proc", "/sys", "/dev"} {
		if _, below := fsutil.Below(dir, name); below {
			return "the sandbox has its own " + dir
		}
	}
	for _, dir := range []string{HomeDir, CacheDir, TmpDir, "/etc"} {
		if _, above := fsutil.Below(name, dir); above {
			return "it would cover the sandbox's " + dir
		}
	}
	return ""
}

// CheckHostPath compares a host path with the sandbox's own directories and with the user's mounts. The reason is ""
// unless one of them is in the way. inMount means that one of the user's mounts shows the checkout at that path, but
// without the protective mounts, so that the path must become a mirror.
func (s Spec) CheckHostPath(p HostPath) (inMount bool, reason string) {
	if reason := ReservedReason(p.Path); reason != "" {
		return false, reason
	}
	if strings.HasPrefix(p.Path, HomeDir+"/.") {
		return false, "the sandbox keeps its settings and its cache there"
	}
	enclosing, found := s.EnclosingMount(p.Path)
	if !found {
		return false, ""
	}
	relative, _ := fsutil.Below(enclosing.Target, p.Path)
	if p.CanMirror() && filepath.Join(enclosing.Source, relative) == p.Source {
		return true, ""
	}
	return false, "something else is mounted at " + enclosing.Target
}

// EnclosingMount returns the innermost mount at or above a path in the sandbox, and reports whether there is one.
func (s Spec) EnclosingMount(name string) (Mount, bool) {
	var innermost Mount
	for _, m := range s.Mounts {
		if _, below := fsutil.Below(m.Target, name); below && len(m.Target) > len(innermost.Target) {
			innermost = m
		}
	}
	return innermost, innermost.Target != ""
}

// PrepareArgs returns the arguments that, at the end of those of the guest's init, make the guest create the links and
// then take away the permission to write to readOnlyDirs.
func PrepareArgs(links []HostPath, readOnlyDirs []string) []string {
	if len(links) == 0 && len(readOnlyDirs) == 0 {
		return nil
	}
	args := []string{"prepare"}
	for _, link := range links {
		args = append(args, "link", link.Path, link.Target)
	}
	for _, dir := range readOnlyDirs {
		args = append(args, "readonly", dir)
	}
	return args
}
