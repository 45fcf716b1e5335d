package proxy

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

const (
	plainRequest    = "GET http://public.test/ HTTP/1.0\r\n\r\n"
	connectRequest  = "CONNECT public.test:80 HTTP/1.1\r\nHost: x\r\n\r\n"
	socksRequest    = "\x05\x01\x00\x05\x01\x00\x03\x0bpublic.test\x00\x50"
	upgradeHeaders  = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	upgradeRequest  = "GET http://public.test/ HTTP/1.1\r\nHost: public.test\r\n" + upgradeHeaders
	upgradeResponse = "HTTP/1.1 101 Switching Protocols\r\n" + upgradeHeaders
)

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	t.Parallel()
	origin := StartServer(t, RespondWith("page"))
	tests := []struct{ rules, target, page, calls, warning string }{
		{"public.test", "PUBLIC.test.:80", "page", "resolve public.test\ndial 203.0.113.1:80\n", ""},
		{
			"other.test", "public.test:80", "", "",
			"blocked public.test:80, which is not on the allowlist; allow it with --allow-host public.test",
		},
		{"public.test", "public.test:22", "", "", "--allow-host public.test:22"},
		{"public.test", "203.0.113.1:80", "", "", "--allow-host 203.0.113.1"},
		{"203.0.113.1", "public.test:80", "", "", "--allow-host public.test"},
		{"*.test", "private.test:80", "", "resolve private.test\n", "--allow-host 10.0.0.1"},
		{"*.test 10.0.0.1:22", "private.test:80", "", "resolve private.test\n", "private address 10.0.0.1"},
		{"*.test 10.0.0.0/8", "private.test:80", "page", "resolve private.test\ndial 10.0.0.1:80\n", ""},
		{"*", "mapped.test:80", "", "resolve mapped.test\n", "private address 169.254.169.254"},
		{"*", "mixed.test:80", "page", "resolve mixed.test\ndial 203.0.113.1:80\n", ""},
		{"*", "dual.test:80", "page", "resolve dual.test\ndial [2001:db8::dead]:80\ndial 203.0.113.1:80\n", ""},
		{"*", "absent.test:80", "", "resolve absent.test\n", "is allowed, but cannot be reached"},
		{"*", "localhost:80", "", "", "--allow-host localhost:80"},
		{"[::1]:81", "localhost:81", "page", "dial [::1]:81\n", ""},
	}
	for _, test := range tests {
		for _, via := range protocols() {
			t.Run(string(via)+" "+test.target+" under "+test.rules, func(t *testing.T) {
				t.Parallel()
				f := startFixture(t, test.rules, origin.Address())
				Equal(t, "the page", f.get(via, test.target), test.page)
				Equal(t, "the lookups and dials", f.calls.String(), test.calls)
				Contains(t, f.log.String(), test.warning)
				Equal(t, "there is a warning", f.log.String() != "", test.warning != "")
			})
		}
	}
}

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	t.Parallel()
	origin := StartServer(t, RespondWith("page"))
	f := startFixture(t, "public.test", origin.Address())
	responses := f.send(
		"GET http://public.test/a%2Fb?x=1;y HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n\r\n" +
			"GET /local HTTP/1.1\r\nHost: public.test\r\n\r\n" +
			"GET http://public.test@other.test/ HTTP/1.1\r\nHost: public.test\r\nConnection: close\r\n\r\n")
	Contains(t, responses, "200 OK", "400 Bad Request", "403 Forbidden")
	requests := origin.Requests()
	Equal(t, "what arrived", fmt.Sprint(len(requests), requests[0].URI, requests[0].Header), "1/a%2Fb?x=1;ymap[]")
}

func TestWebSocketPassesThrough(t *testing.T) {
	t.Parallel()
	const frame = "frame"
	f := startFixture(t, "public.test", ServeTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, upgradeResponse)
		_, _ = io.CopyN(conn, conn, int64(len(frame)))
	}))
	conn := f.connect(upgradeRequest)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	Must(t, err)
	defer response.Body.Close()
	_, err = io.WriteString(conn, frame)
	Must(t, err)
	echoed, _ := reader.Peek(len(frame))
	Equal(t, "the echo", string(echoed), frame)
}

func TestRefusalsAreBounded(t *testing.T) {
	t.Parallel()
	f := startFixture(t, "public.test", "")
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: f.address})}}
	defer client.CloseIdleConnections()
	for i := range maxDestinations + 5 {
		response, err := client.Head(fmt.Sprintf("http://host%d.test/", i))
		Must(t, err)
		Must(t, response.Body.Close())
	}
	traffic := f.proxy.Traffic()
	Equal(t, "the listed destinations", len(traffic.Refused), maxDestinations)
	Equal(t, "the unlisted requests", traffic.Unlisted, 5)
	Equal(t, "the warnings", strings.Count(f.log.String(), "\n"), maxWarnings+1)
}
