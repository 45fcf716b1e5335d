package workspace

import (
	"path/filepath"
	"runtime"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// HostPaths returns the paths by which the user's commands and files may name the checkout, its resolved path first.
// pwd is the shell's $PWD, which may go through a symbolic link. A sandbox cannot have Windows paths, so there are none
// on Windows.
func (c Checkout) HostPaths(pwd string) []provider.HostPath {
	if runtime.GOOS == "windows" {
		return nil
	}
	var paths []provider.HostPath
	if c.Top != provider.WorkspaceDir {
		paths = append(paths, provider.HostPath{Path: c.Top, Source: c.Top, Target: provider.WorkspaceDir})
	}
	if link, found := c.linkedPath(pwd); found && link.Path != link.Target {
		paths = append(paths, link)
	}
	return paths
}

// linkedPath returns the shortest start of pwd that leads into the checkout, if pwd gets there through a symbolic link.
func (c Checkout) linkedPath(pwd string) (provider.HostPath, bool) {
	if _, isDirect := fsutil.Within(c.Top, pwd); isDirect || !filepath.IsAbs(pwd) {
		return provider.HostPath{}, false
	}
	var link provider.HostPath
	for dir := filepath.Clean(pwd); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		resolved, err := fsutil.Resolve(dir)
		if _, inside := fsutil.Within(c.Top, resolved); err == nil && inside {
			link = provider.HostPath{Path: dir, Source: resolved, Target: NewCheckout(c.Top, resolved).Dir}
		}
	}
	return link, link.Path != ""
}

// WithHostPaths returns the description with the host paths that a request for a sandbox has.
func (s SandboxInfo) WithHostPaths(request provider.Spec) SandboxInfo {
	s.HostPaths = request.HostPaths
	for _, m := range request.Mounts {
		if m.AtHostPath {
			s.HostPathMounts = append(s.HostPathMounts, m.Target)
		}
	}
	return s
}

// RecordHostPaths stores what the provider made of the checkout's host paths. From then on, the protective mounts are
// checked in each mirror too.
func (r *Record) RecordHostPaths(result provider.HostPathResult) {
	r.Mounts = r.Mounts.WithMirrors(result.Mirrors)
	r.Sandbox.SkippedPaths = result.Skipped
}

// HostPaths returns the host paths that lead to the workspace in the sandbox. A nil record has none.
func (r *Record) HostPaths() []provider.HostPath {
	if r == nil {
		return nil
	}
	isSkipped := map[string]bool{}
	for _, skipped := range r.Sandbox.SkippedPaths {
		isSkipped[skipped.Path] = true
	}
	var paths []provider.HostPath
	for _, p := range r.Sandbox.HostPaths {
		if !isSkipped[p.Path] {
			paths = append(paths, p)
		}
	}
	return paths
}
