package docker

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

const desktopKernel = "6.10.4-linuxkit"

// startMockDesktop serves the given release of Docker Desktop on a Unix socket, and returns its DOCKER_HOST.
func startMockDesktop(t *testing.T, release string) string {
	server := testrig.NewServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", oldestAPI)
		switch {
		case strings.HasSuffix(r.URL.Path, "/info"):
			fmt.Fprintf(w, `{"OperatingSystem":"Docker Desktop","KernelVersion":%q}`, desktopKernel)
		case strings.HasSuffix(r.URL.Path, "/version"):
			fmt.Fprintf(w, `{"Platform":{"Name":"Docker Desktop %s (170107)"}}`, release)
		}
	})
	socket := filepath.Join(testrig.TempDir(t), "docker.sock")
	listener, err := net.Listen("unix", socket)
	testrig.Must(t, err)
	testrig.Must(t, server.Listener.Close())
	server.Listener = listener
	server.Start()
	return "unix://" + socket
}

func TestOnlyOlderDesktopForLinuxRunsAsRoot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ os, kernel, distribution, release, want string }{
		"the first release":       {os: "linux", release: "4.8.0", want: "0:0"},
		"the last that maps":      {os: "linux", release: "4.34.3", want: "0:0"},
		"the first that does not": {os: "linux", release: "4.35.0", want: "7:8"},
		"a three-digit release":   {os: "linux", release: "4.100.0", want: "7:8"},
		"macOS":                   {os: "darwin", release: "4.34.3", want: "7:8"},
		"WSL":                     {os: "linux", distribution: "Ubuntu", release: "4.34.3", want: "7:8"},
		"a development container": {os: "linux", kernel: desktopKernel, release: "4.34.3", want: "7:8"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := testMachine(t, map[string]string{
				"DOCKER_HOST": startMockDesktop(t, c.release), "WSL_DISTRO_NAME": c.distribution,
			})
			m.OS = c.os
			m.Kernel = c.kernel
			m.UID = 7
			m.GID = 8
			p, _ := newProviderOn(t, m)
			e, err := p.connector.connect(t.Context())
			testrig.Must(t, err)
			info, err := e.info(t.Context())
			testrig.Must(t, err)
			testrig.Equal(t, "the user", hostIdentity(info, m).String(), c.want)
		})
	}
}
