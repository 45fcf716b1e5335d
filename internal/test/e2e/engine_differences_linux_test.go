package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// interceptEngine puts a proxy in front of the fixture's engine. intercept sees each request first, and returns the
// message of an error with which to answer it, or "" to pass it on.
func (f *fixture) interceptEngine(intercept func(path, body string) (errorMessage string)) {
	f.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.FlushInterval = -1
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.Transport = &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", strings.TrimPrefix(f.host, "unix://"))
		},
	}
	server := StartServer(f, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		message := intercept(r.URL.Path, string(body))
		if message == "" {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		_ = json.NewEncoder(w).Encode(map[string]string{"message": message})
	})
	f.setenv("DOCKER_HOST=tcp://" + server.Address())
}

// refuseMounts makes the engine answer with message, at the request whose path ends in route, for each container that
// mounts a file of the fixture.
func (f *fixture) refuseMounts(route, message string) {
	var mu sync.Mutex
	mountsHostFile := false
	f.interceptEngine(func(path, body string) string {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasSuffix(path, "/containers/create") {
			mountsHostFile = strings.Contains(body, `"Source":"`+f.root)
		}
		if mountsHostFile && strings.Contains(path, "/containers/") && strings.HasSuffix(path, route) {
			return message
		}
		return ""
	})
}

func TestARefusedMountFallsBackToACopy(t *testing.T) {
	t.Parallel()
	const notShared = " \nThe path /x is not shared from the host and is not known to Docker."
	for name, c := range map[string]struct{ route, message string }{
		"at create": {"/create", "mounts denied:" + notShared},
		"at start":  {"/start", "mounts denied:" + notShared},
		"older":     {"/create", "Mounts denied:" + notShared},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.refuseMounts(c.route, c.message)
			f.runInSandbox(defineCommit + "c made")
			Equal(t, "the commit", f.sh("git log -1 --format=%s"), "made")
			Contains(t, f.cli(125, "sandbox-run", "--workspace", "bind", "true"),
				"denied: The path /x is not shared", "--workspace auto")
			Contains(t, f.cli(0, "doctor"), "checkouts are copied")
			f.createKept()
			Equal(t, "in a kept sandbox", f.exec("cat a"), "one")
			f.killAndCheck()
		})
	}
}

// The delays are longer than doctor once waited for the engine's info and for the agent.
func TestDoctorPassesOnASlowEngine(t *testing.T) {
	f := newFixture(t)
	image := f.buildImage(`RUN printf '#!/bin/sh\nsleep 6; echo 1.2.3\n' >/bin/claude; chmod +x /bin/claude`)
	var delayOnce sync.Once
	f.interceptEngine(func(path, _ string) string {
		if strings.HasSuffix(path, "/info") {
			delayOnce.Do(func() { time.Sleep(6 * time.Second) })
		}
		return ""
	})
	Contains(t, f.cli(0, "doctor", "--image", image), "ok    canary agent", "1.2.3", "Sandboxes can run")
}

func TestDoctorSaysWhyTheAgentDoesNotRun(t *testing.T) {
	f := newFixture(t)
	Contains(t, f.cli(0, "doctor"), "info  canary agent", "claude: command not found in the sandbox")
	for script, want := range map[string]string{
		`#!/bin/absent\n`:                  `its interpreter "/bin/absent" is not in the sandbox`,
		`#!/bin/sh\necho broken; exit 3\n`: "exited with code 3 in the test sandbox: broken",
	} {
		image := f.buildImage(`RUN printf '` + script + `' >/bin/claude; chmod +x /bin/claude`)
		Contains(t, f.cli(0, "doctor", "--image", image), want)
	}
}

func TestDoctorShowsTheCapabilitiesOfTheConfiguredUser(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	const printCapabilities = "grep CapBnd /proc/self/status"
	Contains(t, f.cli(0, "doctor"), "uid 1234 with no capabilities")
	Equal(t, "as the user", f.runInSandbox(printCapabilities), "CapBnd:\t0000000000000000")
	f.cli(0, "config", "set", "sandbox.user", "0")
	Contains(t, f.cli(0, "doctor"), "root with the capabilities CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID")
	Equal(t, "as root", f.runInSandbox(printCapabilities), "CapBnd:\t00000000000000cb")
}

func TestUsageIsUnknownWithoutCgroups(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.useEngine(StartPodman(t))
	report := f.cli(0, "doctor")
	Contains(t, report, "uid 1234 with no capabilities")
	Equal(t, "root's capabilities", f.runInSandbox("grep CapBnd /proc/self/status", "--user", "0"), "CapBnd:\t00000000000000cb")
	if !strings.Contains(report, "warn  process limit") {
		t.Skip("rootless Podman has cgroups on this machine")
	}
	f.createKept()
	Equal(t, "unknown figures", strings.Count(f.cli(0, "sandbox", "status", "box"), "unknown (the container engine"), 3)
	Contains(t, f.sh(`parallel-cc sandbox status --json box | tr -d ' \n'`),
		`"state":"running"`, `"usage":{"memoryLimit":0,"cpuLimit":0,"pidsLimit":0}`)
}

func TestAVariableThatIsTooLongIsNamed(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh(`{ printf BIG=; head -c 204800 /dev/zero | tr '\0' v; } >../big.env`)
		output := f.cli(126, "sandbox-run", "--env-file", f.root+"/big.env", "true")
		Contains(f, output, "the environment variable BIG is 200KiB long", "put the data in a file")
		Equal(f, "the value shows", strings.Contains(output, "vv"), false)
	})
}
