package allow

import (
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestPresetsAllowTheDownloadHostsOfTheirTools(t *testing.T) {
	t.Parallel()
	hosts := map[string]string{
		"@npm":    "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org",
		"@pypi":   "pypi.org files.pythonhosted.org",
		"@go":     "proxy.golang.org sum.golang.org storage.googleapis.com",
		"@crates": "index.crates.io static.crates.io static.rust-lang.org",
		"@github": "codeload.github.com lfs.github.com release-assets.githubusercontent.com",
		"@apt":    "deb.debian.org archive.ubuntu.com security.ubuntu.com ports.ubuntu.com",

		"@maven":      "repo.maven.apache.org repo1.maven.org",
		"@rubygems":   "rubygems.org index.rubygems.org",
		"@playwright": "cdn.playwright.dev playwright.download.prss.microsoft.com storage.googleapis.com",
		"@gradle": "services.gradle.org plugins.gradle.org plugins-artifacts.gradle.org " +
			"repo.maven.apache.org repo1.maven.org release-assets.githubusercontent.com",
	}
	for _, preset := range Presets() {
		list, err := Parse(preset)
		Must(t, err)
		for _, names := range hosts {
			for name := range strings.FieldsSeq(names) {
				want := slices.Contains(strings.Fields(hosts[preset]), name)
				Equal(t, preset+" allows "+name, list.Allows(Target{Name: name, Port: 443}), want)
			}
		}
	}
}

func TestAPresetIsSuggestedOnlyForItsOwnHosts(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"registry.npmjs.org":        "@npm",
		"repo1.maven.org":           "@maven",
		"plugins.gradle.org":        "@gradle",
		"github.com":                "@github",
		"raw.githubusercontent.com": "@github",
		"storage.googleapis.com":    "",
		"example.com":               "",
	} {
		Equal(t, "the preset for "+name, PresetFor(name), want)
	}
}
