//go:build linux && (amd64 || arm64)

package native

import (
	"os"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestMountPointForFollowsLinksAsTheSandboxWould(t *testing.T) {
	t.Parallel()
	etc := testrig.TempDir(t)
	v := &view{layers: []layer{{option: readOnly, source: etc, target: etc}}}
	testrig.Write(t, etc+"/static/file", "")
	for link, destination := range map[string]string{
		"inside": "static/file", "outside": "/run/resolve/stub.conf", "chain": "outside", "dangling": "gone", "loop": "loop",
	} {
		testrig.Must(t, os.Symlink(destination, etc+"/"+link))
	}
	for name, want := range map[string]string{
		"static/file": etc + "/static/file",
		"inside":      etc + "/static/file",
		"outside":     "/run/resolve/stub.conf",
		"chain":       "/run/resolve/stub.conf",
		"dangling":    "",
		"loop":        "",
		"absent":      "",
	} {
		target, ok := mountPointFor(v, etc+"/"+name)
		testrig.Equal(t, name+" can be replaced", ok, want != "")
		if ok {
			testrig.Equal(t, "the mount point for "+name, target, want)
		}
	}
}
