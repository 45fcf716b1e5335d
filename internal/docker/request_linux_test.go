package docker

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// faultyEngine starts a proxy for the test engine, which applies faults, in order, to the first requests that match
// route. It returns the proxy's DOCKER_HOST, and the count of all requests that have matched.
func faultyEngine(t *testing.T, route string, faults ...testrig.Fault) (string, *atomic.Int32) {
	var matched atomic.Int32
	host := testrig.FaultyProxy(t, testrig.EngineHost(t), func(request string) testrig.Fault {
		if !strings.Contains(request, route) {
			return testrig.FaultNone
		}
		if n := int(matched.Add(1)); n <= len(faults) {
			return faults[n-1]
		}
		return testrig.FaultNone
	})
	return host, &matched
}

func TestOnlyConnectionFaultsAreRetried(t *testing.T) {
	t.Parallel()
	host, pings := faultyEngine(t, "/_ping", testrig.FaultReset, testrig.FaultReset)
	p, _ := newProvider(t, host)
	testrig.Contains(t, engineCheck(t, p), "ok: ")
	testrig.Equal(t, "pings", pings.Load(), 3)

	host, pings = faultyEngine(t, "/_ping", testrig.FaultReset, testrig.FaultReset, testrig.FaultReset)
	p, _ = newProvider(t, host)
	testrig.Contains(t, engineCheck(t, p), "fail: the connection to the container engine")
	testrig.Equal(t, "pings", pings.Load(), 3)

	host, inspections := faultyEngine(t, "/json")
	p, _ = newProvider(t, host)
	_, err := p.Inspect(t.Context(), provider.NewID())
	testrig.Contains(t, messageAndHint(err), "no such sandbox")
	testrig.Equal(t, "requests", inspections.Load(), 1)
}

func TestOnlyAnUnconfiguredEngineIsSkipped(t *testing.T) {
	t.Parallel()
	env := map[string]string{}
	m := testMachine(t, env)
	stale := filepath.Join(m.Root, "var/run/docker.sock")
	testrig.Must(t, os.MkdirAll(filepath.Dir(stale), 0o755))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: stale})
	testrig.Must(t, err)
	listener.SetUnlinkOnClose(false)
	testrig.Must(t, listener.Close())
	p, _ := newProviderOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "a container engine is installed, but is not running")

	testrig.Must(t, os.MkdirAll(m.runtimeDir(), 0o755))
	testrig.Must(t, os.Symlink(strings.TrimPrefix(testrig.EngineHost(t), "unix://"), m.runtimeDir()+"/docker.sock"))
	p, _ = newProviderOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "ok: Docker Engine")

	env["DOCKER_HOST"] = "unix://" + stale
	p, _ = newProviderOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "fail: ", "correct or unset DOCKER_HOST")
}
