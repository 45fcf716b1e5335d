package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestATimeoutStopsAKeptSandbox(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.killAllOnCleanup()
		f.start(f.sandboxCommand("echo home >~/h; echo work >work; sleep 600", "--keep", "--name", "box", "--timeout", "6s")).exits(124)
		f.awaitState("exited")
		Equal(f, "the status", f.status().Status+f.sh("cat work"), "TIMEOUTwork")
		Contains(f, f.cli(125, "sandbox", "exec", "box", "true"), "reached its timeout", "sandbox resume")
		f.cli(0, "sandbox", "resume", "box")
		Equal(f, "the sandbox's files", f.exec("cat ~/h"), "home")
		f.killAndCheck()
	})
}

func TestHibernate(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		changeState := func(args ...string) string {
			r := f.cliReport(append([]string{"sandbox"}, append(args, "--json", "box")...)...)
			return fmt.Sprint(r.Method, " ", r.ProcessesPreserved, " ", f.status().State)
		}
		f.runDetached(`trap 'echo last >last; exit' TERM; echo home >~/h; echo tmp >/tmp/t; echo ready; sleep 600 & wait`, "--read-only")
		f.awaitLog("ready")
		Equal(f, "paused", changeState("hibernate", "--pause"), "pause true hibernated")
		Contains(f, f.cli(125, "sandbox", "exec", "box", "true"), "hibernated")
		Equal(f, "unpaused", changeState("resume"), " true running")
		Equal(f, "its process", f.exec("pidof sleep | wc -w"), "1")
		changeState("hibernate", "--pause")
		Equal(f, "stopped", changeState("hibernate"), "stop false hibernated")
		f.awaitState("hibernated")
		f.cli(0, "sandbox", "prune")
		Equal(f, "resumed", changeState("resume"), " false running")
		Equal(f, "the sandbox's files", f.exec("cat ~/h /tmp/t last; pidof sleep || true")+f.sh("cat last"), "home\ntmp\nlastlast")
		changeState("hibernate", "--pause")
		f.killAndCheck()
	})
}

// The engine has its experimental features on, because only then does hibernation try a checkpoint. It falls back to a
// stop if CRIU is missing or fails.
func TestKeptSandboxSurvivesAnEngineRestart(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t, "--experimental")
	otherEngine := f.host
	f.useEngine(engine)
	f.createKept("--workspace", "copy")
	f.exec("sleep 600 >/dev/null 2>&1 &")
	hibernated := f.cliReport("sandbox", "hibernate", "--json", "box")
	resumed := f.cliReport("sandbox", "resume", "--json", "box")
	Equal(t, "processesPreserved, as resume reported it", fmt.Sprint(resumed.ProcessesPreserved),
		f.exec("pidof sleep >/dev/null && echo true || echo false"))
	Equal(t, "processesPreserved, as hibernate reported it", hibernated.ProcessesPreserved, hibernated.Method == "checkpoint")

	j := f.startExec(defineCommit + "c before; echo home >~/h; echo ready; sleep 600")
	j.stdout.WaitFor(t, "ready")
	engine.Restart(t)
	j.exits(125)
	f.awaitState("exited")
	Equal(t, "on another engine",
		f.sh(`export DOCKER_HOST=$1; parallel-cc sandbox prune -q; parallel-cc sandbox list --status unknown --ids | wc -l`, otherEngine),
		"1")
	Equal(t, "with no engine", f.sh(`DOCKER_HOST=unix://$PWD/none parallel-cc sandbox list -q --status unknown --ids | wc -l`), "1")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "the sandbox's files", f.exec("cat ~/h")+f.sh("git log -1 --format=%s"), "homebefore")
	f.killAndCheck()
}

// CRIU does not work on every kernel, so a proxy turns each checkpoint into a stop, and each restore into a plain
// start.
func TestCheckpointIsUsedAndAFailedRestoreIsReported(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t, "--experimental")
	var restorable atomic.Bool
	relay := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			url := r.Out.URL
			url.Scheme = "http"
			url.Host = "engine"
			if container, ok := strings.CutSuffix(url.Path, "/checkpoints"); ok {
				url.Path = container + "/stop"
				r.Out.Body = nil
				r.Out.ContentLength = 0
			} else if restorable.Load() {
				url.RawQuery = strings.Replace(url.RawQuery, "checkpoint=hibernated", "", 1)
			}
		},
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", strings.TrimPrefix(engine.Host, "unix://"))
		}},
	}
	f.useEngine(engine)
	f.createKept()
	server := NewServer(t, relay.ServeHTTP)
	Must(t, server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("unix", f.root+"/relay.sock")
	Must(t, err)
	server.Start()
	f.setenv("DOCKER_HOST=unix://" + f.root + "/relay.sock")
	for _, works := range []bool{true, false} {
		restorable.Store(works)
		hibernated := f.cliReport("sandbox", "hibernate", "--json", "box")
		Equal(t, "after hibernate", fmt.Sprint(hibernated.Method, hibernated.ProcessesPreserved, f.status().State),
			fmt.Sprint("checkpoint", true, "hibernated"))
		Equal(t, "processes preserved", f.cliReport("sandbox", "resume", "--json", "box").ProcessesPreserved, works)
	}
	f.startExec("echo ready; sleep 600").stdout.WaitFor(t, "ready")
	Equal(t, "with a command attached", f.cliReport("sandbox", "hibernate", "--json", "box").Method, "stop")
	f.killAndCheck()
}
