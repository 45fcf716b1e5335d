package docker

import (
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestWindowsPaths(t *testing.T) {
	t.Parallel()
	desktop := engineInfo{Desktop: true}
	podman := engineInfo{Podman: true}
	inWSL := engineInfo{}
	for _, c := range []struct {
		engine engineInfo
		path   string
		// want is empty for a path that must be refused.
		want string
	}{
		{desktop, `C:\Users\me\a b`, `C:\Users\me\a b`},
		{desktop, `\\wsl$\Debian\home\me`, `\\wsl$\Debian\home\me`},
		{podman, `C:\Users\me`, `C:\Users\me`},
		{podman, `\\wsl$\Debian\home\me`, ""},
		{inWSL, `D:\src\a b`, "/mnt/d/src/a b"},
		{inWSL, `\\?\C:\long`, "/mnt/c/long"},
		{inWSL, `\\WSL.localhost\Debian\home\me`, "/home/me"},
		{inWSL, `\\server\share\x`, ""},
	} {
		got, err := enginePath(c.engine, "windows", c.path)
		testrig.Equal(t, c.path, got, c.want)
		testrig.Equal(t, c.path+" is refused", err != nil, c.want == "")
	}
}

func TestPodmanCannotMountAPathWithAComma(t *testing.T) {
	t.Parallel()
	_, err := bindMounts(engineInfo{Podman: true}, "linux", []provider.Mount{{Source: "/a,ro=false", Target: "/x"}})
	testrig.Contains(t, messageAndHint(err), "comma")
}
