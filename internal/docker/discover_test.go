package docker

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// contextDir returns a directory of a Docker context in the docker CLI's layout. kind is "meta" or "tls".
func contextDir(m Machine, kind, name string) string {
	return filepath.Join(m.configDir(), "contexts", kind, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

func writeContext(t *testing.T, m Machine, name, metadata string) {
	t.Helper()
	testrig.Write(t, filepath.Join(contextDir(m, "meta", name), "meta.json"), metadata)
}

func TestEndpointOrder(t *testing.T) {
	t.Parallel()
	env := map[string]string{}
	m := testMachine(t, env)
	m.OS = "linux"
	expect := func(want string) {
		t.Helper()
		found, err := findEndpoints(m, &testrig.Buffer{})
		testrig.Must(t, err)
		testrig.Equal(t, "endpoints", strings.NewReplacer(m.Root, "", m.Home, "~").Replace(fmt.Sprint(found)), want)
	}
	expect("[unix:///var/run/docker.sock]")
	testrig.Write(t, filepath.Join(m.runtimeDir(), "podman/podman.sock"), "")
	testrig.Write(t, m.Home+"/.colima/default/docker.sock", "")
	expect(fmt.Sprintf("[unix://~/.colima/default/docker.sock unix:///run/user/%d/podman/podman.sock]", m.UID))

	for _, name := range []string{"current", "named"} {
		writeContext(t, m, name, `{"Endpoints":{"docker":{"Host":"ssh://me@`+name+`"}}}`)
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
}

func TestBadHostIsRefusedWithoutShowingItsPassword(t *testing.T) {
	t.Parallel()
	for _, host := range []string{
		"unix://", "http://engine.test", "ssh://me:secret@engine.test", "tcp://me:secret@[", "tcp://engine.test:port",
	} {
		_, err := findEndpoints(testMachine(t, map[string]string{"DOCKER_HOST": host}), &testrig.Buffer{})
		testrig.Contains(t, messageAndHint(err), "DOCKER_HOST: ")
		testrig.Equal(t, "the password shows", strings.Contains(messageAndHint(err), "secret"), false)
	}
}

func TestBadContextIsExplained(t *testing.T) {
	t.Parallel()
	m := testMachine(t, nil)
	writeContext(t, m, "truncated", `{"Endpoints":`)
	writeContext(t, m, "empty", `{"Endpoints":{}}`)
	for name, want := range map[string]string{
		"missing":   `the Docker context "missing" does not exist`,
		"truncated": `the Docker context "truncated" is invalid`,
		"empty":     `the Docker context "empty" is invalid: the address is empty`,
	} {
		_, err := endpointFromContext(m, name)
		testrig.Contains(t, messageAndHint(err), want, "docker context ls")
	}
}

func TestContextWithCertificatesUsesTLS(t *testing.T) {
	t.Parallel()
	m := testMachine(t, nil)
	writeContext(t, m, "secure", `{"Endpoints":{"docker":{"Host":"tcp://engine.test"}}}`)
	certDir := filepath.Join(contextDir(m, "tls", "secure"), "docker")
	testrig.Write(t, filepath.Join(certDir, "ca.pem"), "not a certificate")

	at, err := endpointFromContext(m, "secure")
	testrig.Must(t, err)
	want := endpoint{scheme: "tcp", address: "engine.test:2376", context: "secure", certDir: certDir}
	testrig.Equal(t, "the endpoint", at, want)
	_, err = newDialer(at)
	testrig.Contains(t, messageAndHint(err), "read the TLS files", "ca.pem")
}

func TestPodmanMachinesAreFoundOnMacOS(t *testing.T) {
	t.Parallel()
	tempDir := testrig.TempDir(t)
	m := testMachine(t, map[string]string{"TMPDIR": tempDir + "/"})
	m.OS = "darwin"
	for _, name := range []string{"dev-api.sock", "dev-gvproxy.sock", "dev.sock", "podman-machine-default-api.sock"} {
		testrig.Write(t, filepath.Join(tempDir, "podman", name), "")
	}
	found := func() string {
		return strings.NewReplacer(tempDir, "TMP", m.Root, "").Replace(fmt.Sprint(existingEndpoints(m)))
	}
	testrig.Equal(t, "endpoints", found(),
		"[unix://TMP/podman/podman-machine-default-api.sock unix://TMP/podman/dev-api.sock]")

	t.Run("unless they are another user's", func(t *testing.T) {
		testrig.Require(t, os.Getuid() == 0, "root")
		testrig.Must(t, os.Chown(filepath.Join(tempDir, "podman/podman-machine-default-api.sock"), 1234, 1234))
		testrig.Equal(t, "endpoints", found(), "[unix://TMP/podman/dev-api.sock]")
		testrig.Must(t, os.Chown(filepath.Join(tempDir, "podman"), 1234, 1234))
		testrig.Equal(t, "endpoints", found(), "[unix:///var/run/docker.sock]")
	})
}
