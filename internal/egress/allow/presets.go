package allow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// preset holds the rules for the hosts that one kind of tool downloads from.
type preset struct {
	// own holds the hosts whose use shows that the preset is wanted.
	own string
	// shared holds the hosts that the tool needs too, but that serve many other purposes.
	shared string
}

// presets maps the name of each preset to its rules.
func presets() map[string]preset {
	const mavenCentral = "repo.maven.apache.org repo1.maven.org"
	return map[string]preset{
		// Corepack downloads Yarn from repo.yarnpkg.com, and node-gyp downloads Node's headers from nodejs.org.
		"@npm":  {own: "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org"},
		"@pypi": {own: "pypi.org files.pythonhosted.org"},
		// The Go module proxy redirects large modules to storage.googleapis.com.
		"@go": {own: "proxy.golang.org sum.golang.org", shared: "storage.googleapis.com"},
		// Under rustup, cargo downloads the toolchain that a project pins from static.rust-lang.org.
		"@crates": {own: "crates.io index.crates.io static.crates.io static.rust-lang.org"},
		"@maven":  {own: mavenCentral},
		// The plugin portal redirects to Maven Central, and the wrapper's download redirects to a release on GitHub.
		"@gradle": {
			own:    "services.gradle.org downloads.gradle.org plugins.gradle.org plugins-artifacts.gradle.org",
			shared: mavenCentral + " github.com release-assets.githubusercontent.com",
		},
		"@rubygems": {own: "rubygems.org index.rubygems.org api.rubygems.org"},
		// Playwright's CDN redirects the download of Chromium to storage.googleapis.com.
		"@playwright": {
			own:    "cdn.playwright.dev playwright.download.prss.microsoft.com",
			shared: "storage.googleapis.com",
		},
		// Git LFS uses lfs.github.com for a repository that was cloned over SSH.
		"@github": {own: "github.com github.com:22 ssh.github.com api.github.com codeload.github.com lfs.github.com " +
			"*.githubusercontent.com"},
		"@apt": {own: "deb.debian.org security.debian.org " +
			"archive.ubuntu.com *.archive.ubuntu.com security.ubuntu.com ports.ubuntu.com"},
	}
}

// Presets returns the sorted names of the presets.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// PresetFor returns the name of the preset to suggest for a host name, or "" if there is none.
func PresetFor(name string) string {
	for presetName, preset := range presets() {
		for pattern := range strings.FieldsSeq(preset.own) {
			if (Rule{name: pattern}).matchesName(name) {
				return presetName
			}
		}
	}
	return ""
}

func parsePreset(name string) (List, error) {
	preset, found := presets()[strings.ToLower(name)]
	if !found {
		return nil, hint.New(fmt.Sprintf("unknown preset %q", name), "use one of: "+strings.Join(Presets(), ", "))
	}
	return Parse(preset.own + " " + preset.shared)
}
