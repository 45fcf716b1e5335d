package template

import (
	"path"
	"slices"
	"strconv"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

const tmpDir = "/tmp"

// Seed is a captured path that a mount may hide, and that then has to be copied into place when a sandbox starts.
type Seed struct {
	// From is where the image has the files.
	From string
	// To is the captured path. It ends in a slash if it is a mount point, and so already exists.
	To string
	// Lasts means that the destination outlives the sandbox, so existing files there must not be replaced.
	Lasts bool
}

// Seeds returns a Seed for each of the template's captured paths.
func (t Template) Seeds() []Seed {
	var seeds []Seed
	for i, name := range t.CapturedPaths {
		seed := Seed{From: seedPath(i, name), To: name, Lasts: isUnder(name, provider.WorkspaceDir, provider.CacheDir)}
		if slices.Contains(standardMounts(), name) {
			seed.To += "/"
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

// seedPath returns where an image stores the captured path that has the given index in CapturedPaths.
func seedPath(index int, name string) string {
	return path.Join(tunnel.SeedDir, strconv.Itoa(index), path.Base(name))
}

// standardMounts returns the mount points that a sandbox has without the user asking for them.
func standardMounts() []string {
	return []string{provider.WorkspaceDir, provider.HomeDir, provider.CacheDir, tmpDir}
}

// IsUnfit reports whether a path must stay out of every image, because it belongs to the kernel, the engine, this
// program or the checkout's repository.
func IsUnfit(name string) bool {
	return name == "/" || isUnder(name,
		"/proc", "/sys", "/dev", "/run", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf",
		provider.PrivateDir, provider.RuntimeDir, tunnel.SeedDir, provider.WorkspaceDir+"/.git")
}

// isUnder reports whether name is one of dirs, or lies below one of them.
func isUnder(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, below := fsutil.Below(dir, name)
		return below
	})
}
