package docker

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestEndpointOrder(t *testing.T) {
	env := map[string]string{}
	m := testMachine(t, env)
	m.OS = "linux"
	expect := func(want string) {
		t.Helper()
		found, err := m.endpoints(&testrig.Buffer{})
		testrig.Must(t, err)
		testrig.Equal(t, "endpoints", strings.NewReplacer(m.Root, "", m.Home, "~").Replace(fmt.Sprint(found)), want)
	}
	expect("[unix:///var/run/docker.sock]")
	testrig.Write(t, filepath.Join(m.runtimeDir(), "podman/podman.sock"), "")
	testrig.Write(t, m.Home+"/.colima/default/docker.sock", "")
	expect(fmt.Sprintf("[unix://~/.colima/default/docker.sock unix:///run/user/%d/podman/podman.sock]", m.UID))

	for _, name := range []string{"current", "named"} {
		testrig.Write(t, fmt.Sprintf("%s/.docker/contexts/meta/%x/meta.json", m.Home, sha256.Sum256([]byte(name))), `{"Endpoints":{"docker":{"Host":"ssh://me@`+name+`"}}}`)
	}
	testrig.Write(t, m.Home+"/.docker/config.json", `{"currentContext":"current"}`)
	expect(`[ssh://me@current (from the context "current")]`)
	env["DOCKER_CONTEXT"] = "default"
	expect("[unix:///var/run/docker.sock]")
	env["DOCKER_CONTEXT"] = "named"
	expect(`[ssh://me@named (from the context "named")]`)
	env["DOCKER_SOCKET_PATH"] = `\\.\pipe\engine`
	expect("[npipe:////./pipe/engine (from DOCKER_SOCKET_PATH)]")
	env["DOCKER_HOST"] = "engine.test"
	expect("[tcp://engine.test:2375 (from DOCKER_HOST)]")
	env["DOCKER_TLS_VERIFY"] = "1"
	expect("[tcp://engine.test:2376 (from DOCKER_HOST)]")

	for _, bad := range []string{"unix://", "http://engine.test", "ssh://me:secret@engine.test", "tcp://me:secret@[", "tcp://engine.test:port"} {
		env["DOCKER_HOST"] = bad
		_, err := m.endpoints(&testrig.Buffer{})
		testrig.Contains(t, told(err), "DOCKER_HOST: ")
		testrig.Equal(t, "the password shows", strings.Contains(told(err), "secret"), false)
	}
}

func TestRemediesFitTheSystem(t *testing.T) {
	for _, c := range []struct{ os, installed, socket, want string }{
		{"linux", "apt-get", "", "no container engine was found\ninstall one: sudo apt-get install docker.io"},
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
		m.OS, m.UID = c.os, 7
		testrig.Contains(t, told(m.diagnoseAbsent(endpoint{scheme: "unix", address: c.socket}, c.socket != "")), c.want)
	}
}
