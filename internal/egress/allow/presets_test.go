package allow

import (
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
	}
	for _, preset := range Presets() {
		list, err := Parse(preset)
		Must(t, err)
		for owner, names := range hosts {
			for name := range strings.FieldsSeq(names) {
				Equal(t, preset+" allows "+name, list.Allows(Target{Name: name, Port: 443}), preset == owner)
			}
		}
	}
}
