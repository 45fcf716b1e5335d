//go:build linux

package main

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// startProxyToEcho starts a proxy whose engine sends back whatever it receives.
func startProxyToEcho(t *testing.T, p plan, timeline *timeline) *engineProxy {
	t.Helper()
	engineSocket := strings.TrimPrefix(ServeDockerSocket(t, Echo), "unix://")
	proxy, err := startEngineProxy(t.Context(), p, timeline, TempDir(t), engineSocket)
	Must(t, err)
	return proxy
}

// exchange sends a request on a new connection, and returns all that comes back before the connection ends.
func exchange(t *testing.T, proxy *engineProxy, request string) string {
	t.Helper()
	conn, err := net.DialUnix("unix", nil, proxy.listener.Addr().(*net.UnixAddr))
	Must(t, err)
	defer conn.Close()
	Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, request)
	Must(t, err)
	Must(t, conn.CloseWrite())
	response, _ := io.ReadAll(conn) // A fault may end the connection with an error.
	return string(response)
}

func TestTheProxyBreaksAsManyConnectionsAsTheSeverity(t *testing.T) {
	t.Parallel()
	proxy := startProxyToEcho(t, plan{fault: faultReset, severity: 2}, &timeline{})
	Equal(t, "before it is armed", exchange(t, proxy, "ping"), "ping")
	proxy.arm()
	Equal(t, "no fault before there is traffic", proxy.firstFaultTime().IsZero(), true)
	for _, want := range []string{"", "", "ping"} {
		Equal(t, "after it is armed", exchange(t, proxy, "ping"), want)
	}
	Equal(t, "no fault after there was traffic", proxy.firstFaultTime().IsZero(), false)
}

func TestTheProxyRecordsTheStagesOfTheTarget(t *testing.T) {
	t.Parallel()
	var events timeline
	proxy := startProxyToEcho(t, plan{fault: faultKillByStage}, &events)
	const create = "POST /v1.47/containers/create?name=x HTTP/1.1\r\n\r\n"
	exchange(t, proxy, create)
	Equal(t, "a request before the launch is recorded", events.happened(eventCreateSent), false)

	events.record(eventLaunched)
	exchange(t, proxy, create)
	Equal(t, "the stage after create", events.windowAt(time.Now(), startupStages()).name, "creating")
	exchange(t, proxy, "POST /v1.47/containers/x/start HTTP/1.1\r\n\r\n")
	Equal(t, "the stage after start", events.windowAt(time.Now(), startupStages()).name, "provisioning")
}
