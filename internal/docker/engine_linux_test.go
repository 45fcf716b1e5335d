package docker

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// mockEngine offers a range of API versions that no real engine here has.
func mockEngine(t *testing.T, oldest, newest string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", newest)
		w.Header().Set("Content-Type", "application/json")
		asked, route, versioned := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v"), "/")
		switch {
		case !versioned || asked == "":
			fmt.Fprintf(w, `{"ApiVersion":%q,"MinAPIVersion":%q}`, newest, oldest)
		case asked < oldest || asked > newest:
			http.Error(w, `{"message":"client version `+asked+` is not supported"}`, http.StatusBadRequest)
		case route == "info":
			fmt.Fprint(w, `{"ServerVersion":"mock","Architecture":"x86_64"}`)
		default:
			http.Error(w, `{"message":"absent"}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	return "tcp://" + server.Listener.Addr().String()
}

func engineCheck(t *testing.T, p *Provider) string {
	check := p.Probe(t.Context(), plainSpec(t)).Checks[0]
	return fmt.Sprintf("%s: %s\n%s", check.Status, check.Detail, check.Remedy)
}

func TestAPIVersionIsNegotiated(t *testing.T) {
	for offers, want := range map[[2]string]string{
		{"1.12", "1.41"}: "ok: Docker Engine mock, API 1.41",
		{"1.44", "1.52"}: "ok: Docker Engine mock, API 1.51",
		{"1.12", "1.39"}: "fail: the engine's API is too old: it offers 1.39, and 1.41 or later is needed",
		{"1.60", "1.62"}: "fail: the engine offers API 1.60 to 1.62, and we asked for 1.51",
		{"", ""}:         "is not a Docker engine",
	} {
		p, _ := newProvider(t, mockEngine(t, offers[0], offers[1]))
		testrig.Contains(t, engineCheck(t, p), want)
	}
}

func TestOnlyAnUnconfiguredEngineIsPassedOver(t *testing.T) {
	env := map[string]string{}
	m := testMachine(t, env)
	stale := filepath.Join(m.Root, "var/run/docker.sock")
	testrig.Must(t, os.MkdirAll(filepath.Dir(stale), 0o755))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: stale})
	testrig.Must(t, err)
	listener.SetUnlinkOnClose(false)
	testrig.Must(t, listener.Close())
	p, _ := providerOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "an engine is installed, but is not running")

	testrig.Must(t, os.MkdirAll(m.runtimeDir(), 0o755))
	testrig.Must(t, os.Symlink(strings.TrimPrefix(testrig.Host(t), "unix://"), m.runtimeDir()+"/docker.sock"))
	p, _ = providerOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "ok: Docker Engine")

	env["DOCKER_HOST"] = "unix://" + stale
	p, _ = providerOn(t, m)
	testrig.Contains(t, engineCheck(t, p), "fail: ", "correct or unset DOCKER_HOST")
}

// faulty puts faults on the first requests for route, and counts them all.
func faulty(t *testing.T, route string, faults ...testrig.Fault) (*Provider, *testrig.Buffer, *atomic.Int32) {
	var seen atomic.Int32
	p, log := newProvider(t, testrig.FaultyProxy(t, testrig.Host(t), func(request string) testrig.Fault {
		if strings.Contains(request, route) {
			if n := int(seen.Add(1)); n <= len(faults) {
				return faults[n-1]
			}
		}
		return testrig.Pass
	}))
	return p, log, &seen
}

func TestOnlyConnectionFaultsAreRetried(t *testing.T) {
	p, _, seen := faulty(t, "/_ping", testrig.Reset, testrig.Reset)
	testrig.Contains(t, engineCheck(t, p), "ok: ")
	testrig.Equal(t, "pings", seen.Load(), 3)

	p, _, seen = faulty(t, "/_ping", testrig.Reset, testrig.Reset, testrig.Reset)
	testrig.Contains(t, engineCheck(t, p), "fail: the connection to the engine")
	testrig.Equal(t, "pings", seen.Load(), 3)

	p, _, seen = faulty(t, "/json")
	_, err := p.Inspect(t.Context(), provider.NewID())
	testrig.Contains(t, told(err), "no such sandbox")
	testrig.Equal(t, "requests", seen.Load(), 1)
}

func TestUnansweredCreateIsAdopted(t *testing.T) { // alone, since its short timeout holds for every request
	for _, fault := range []testrig.Fault{testrig.Stall, testrig.LoseAnswer} {
		// The first create is that of the look into the image.
		p, log, _ := faulty(t, "/containers/create", testrig.Pass, fault)
		p.options.RequestTimeout = 10 * time.Second
		spec := plainSpec(t)
		spec.Owner = string(spec.ID)
		instance, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		testrig.Contains(t, log.String(), "adopted")
		testrig.Equal(t, "containers", testrig.Docker(t, testrig.Host(t), "ps", "-aq", "--no-trunc", "--filter=label=parallel-cc.owner="+spec.Owner), instance.Handle)
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}
