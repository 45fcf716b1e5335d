package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// httpGet returns the trimmed body at url, or "" if the request fails.
func httpGet(url string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: WaitTimeout}
	response, err := client.Get(url)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body))
}

// This test covers --publish and `sandbox port`, in the foreground and detached, with HTTP and with a WebSocket.
func TestPortForwarding(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	busyPort := portOf(ServeTCP(t, Echo))
	Contains(t, f.cli(125, "sandbox-run", "-p", busyPort+":80", "true"), "port "+busyPort, "cannot listen on port")
	Contains(t, f.cli(125, "sandbox-run", "-p", "0.0.0.0:80:80", "true"), "not a valid port")
	f.assertNoLeftovers()

	// The command exits but leaves its server running, so the port must stay forwarded.
	started := f.runDetached("httpd -p 127.0.0.1:"+busyPort, "--keep", "--publish", busyPort)
	url := started.Ports[0].URL
	Equal(t, "the URL", url, fmt.Sprint("http://127.0.0.1:", started.Ports[0].HostPort))
	Eventually(t, "the command to end", func() bool {
		status := f.status()
		return status.Status == "COMPLETED" && status.PID == 0 && len(status.Ports) == 1
	})
	Equal(t, "the page", httpGet(url+"/a"), "one")
	Equal(t, "where it listens", f.sh("ss -Hltn sport $1 | awk '{print $4}'", fmt.Sprint(started.Ports[0].HostPort)),
		strings.TrimPrefix(url, "http://"))
	Equal(t, "interfaces", f.exec("ip -o address | grep -vc ' lo ' || true"), "0")

	f.exec(`printf '#!/bin/sh\nwhile read -r line && [ ${#line} -gt 1 ]; do :; done; ` +
		`printf "HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n"; exec cat' >/tmp/ws
		chmod +x /tmp/ws; /bin/busybox nc -ll -p 9000 -e /tmp/ws >/dev/null 2>&1 &`)
	Contains(t, f.cli(1, "sandbox", "port", "box", busyPort+":9000"), "cannot listen on port")
	f.cli(0, "config", "set", "previewUrlTemplate", "ws://{host}:{port}/{name}/{sandboxPort}")
	forwarder := f.start(f.command("parallel-cc", "sandbox", "port", "box", "0:9000"))
	forwarder.stdout.WaitFor(t, "/box/9000\n")
	address := strings.Split(forwarder.stdout.String(), "/")[2]
	conn, err := net.Dial("tcp", address)
	Must(t, err)
	defer conn.Close()
	Must(t, conn.SetDeadline(time.Now().Add(WaitTimeout)))
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
	frames := bufio.NewReader(conn)
	response, err := http.ReadResponse(frames, nil)
	Must(t, err)
	defer response.Body.Close()
	Equal(t, "the upgrade", response.StatusCode, http.StatusSwitchingProtocols)
	for _, frame := range []string{"\x81\x02hi", "\x82\x03\x00\xff\x01"} {
		fmt.Fprint(conn, frame)
		echo := make([]byte, len(frame))
		_, err = io.ReadFull(frames, echo)
		Must(t, err)
		Equal(t, "a frame", string(echo), frame)
	}
	forwarder.signal(syscall.SIGTERM)
	forwarder.exits(143)

	detached := f.cliReport("sandbox", "port", "--detach", "--json", "box", "0:"+busyPort)
	Equal(t, "in the background", httpGet(fmt.Sprint("http://127.0.0.1:", detached.Ports[0].HostPort, "/a")), "one")
	Equal(t, "the ports that status shows", len(f.status().Ports), 2)
	f.killAndCheck()
	for _, pid := range []int{started.PID, detached.PID} {
		Eventually(t, "the forwarder to end", func() bool {
			return f.sh("cat /proc/$1/cmdline 2>/dev/null | wc -c", fmt.Sprint(pid)) == "0"
		})
	}
}
