package allow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// presets maps the name of each preset to its rules.
func presets() map[string]string {
	return map[string]string{
		// Corepack downloads Yarn from repo.yarnpkg.com, and node-gyp downloads Node's headers from nodejs.org.
		"@npm":  "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org",
		"@pypi": "pypi.org files.pythonhosted.org",
		// The Go module proxy redirects large modules to storage.googleapis.com.
		"@go": "proxy.golang.org sum.golang.org storage.googleapis.com",
		// Under rustup, cargo downloads the toolchain that a project pins from static.rust-lang.org.
		"@crates": "crates.io index.crates.io static.crates.io static.rust-lang.org",
		// Git LFS uses lfs.github.com for a repository that was cloned over SSH.
		"@github": "github.com github.com:22 ssh.github.com api.github.com codeload.github.com lfs.github.com " +
			"*.githubusercontent.com",
		"@apt": "deb.debian.org security.debian.org " +
			"archive.ubuntu.com *.archive.ubuntu.com security.ubuntu.com ports.ubuntu.com",
	}
}

// Presets returns the sorted names of the presets.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

func parsePreset(name string) (List, error) {
	rules, found := presets()[strings.ToLower(name)]
	if !found {
		return nil, hint.New(fmt.Sprintf("unknown preset %q", name), "use one of: "+strings.Join(Presets(), ", "))
	}
	return Parse(rules)
}
