package docker

import (
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestHintsFitTheSystem(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ os, installed, socket, want string }{
		{"linux", "apt-get", "", "no container engine was found\ninstall one, for example with `sudo apt-get install docker.io`"},
		{"darwin", "", "", "brew install"},
		{"windows", "", "", "winget install"},
		{"linux", "dockerd", "", "sudo service docker start"},
		{"linux", "podman", "", "systemctl --user start podman.socket"},
		{"darwin", "podman", "", "podman machine start"},
		{"darwin", "colima", "", "colima start"},
		{"darwin", "colima", "/Users/me/.docker/run/docker.sock", "open -a Docker"},
		{"windows", "", "//./pipe/dockerDesktopLinuxEngine", "docker desktop start"},
		{"linux", "dockerd", "/run/user/7/docker.sock", "systemctl --user start docker"},
	} {
		m := testMachine(t, map[string]string{"XDG_RUNTIME_DIR": "/run/user/7"}, c.installed)
		m.OS = c.os
		m.UID = 7
		err := diagnoseNotRunning(m, endpoint{scheme: "unix", address: c.socket}, c.socket != "")
		testrig.Contains(t, messageAndHint(err), c.want)
	}
}
