package egress

import (
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestLockFilesDecideWhichHostNPMReplaces(t *testing.T) {
	t.Parallel()
	const (
		public   = `"resolved": "https://registry.npmjs.org/a/-/a-1.0.0.tgz",`
		brokered = `"resolved": "https://registry.test/npm/b/-/b-1.0.0.tgz",`
		git      = `"resolved": "git+ssh://git@registry.test/team/c.git#0123",`
		link     = `"resolved": "packages/d",`
	)
	registry := &url.URL{Scheme: "https", Host: "registry.test", Path: "/npm"}
	for _, test := range []struct {
		file, content string
		// The two results are for a sandbox that cannot reach npm's own registry, and for one that can.
		want string
	}{
		{"package-lock.json", brokered, "registry.test registry.test"},
		{"package-lock.json", public + link, "always always"},
		{"apps/web/npm-shrinkwrap.json", public, "always always"},
		{"node_modules/a/package-lock.json", public, "registry.test registry.test"},
		{"package-lock.json", public + brokered, "always registry.test"},
		{"package-lock.json", public + git, "registry.npmjs.org registry.test"},
		{"package-lock.json", public + brokered + git, "registry.test registry.test"},
	} {
		checkout := t.TempDir()
		Write(t, filepath.Join(checkout, test.file), test.content)
		npm := &NPM{Registries: []NPMRegistry{{URL: registry}}, LockSources: ReadNPMLockSources(checkout, registry)}
		Equal(t, fmt.Sprint(test), npm.replacedHost(false)+" "+npm.replacedHost(true), test.want)
	}
}
