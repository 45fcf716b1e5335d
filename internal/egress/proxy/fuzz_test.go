package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	. "parallel-cc/internal/test/testrig"
)

// replayConn is a client that sends fixed bytes, half-closes, and discards the response.
type replayConn struct {
	net.Conn
	request io.Reader
	onClose func()
}

func (c *replayConn) Read(p []byte) (int, error)  { return c.request.Read(p) }
func (c *replayConn) Write(p []byte) (int, error) { return len(p), nil }

func (c *replayConn) Close() error {
	c.onClose()
	return c.Conn.Close()
}

// newOfflineNetwork returns a network that records each lookup and dial. Every dial fails without opening a socket.
func newOfflineNetwork(t *testing.T, calls *Buffer) *outbound.Network {
	network, err := outbound.New(FakeGetenv())
	Must(t, err)
	network.Resolve = func(_ context.Context, name string) ([]netip.Addr, error) {
		const private = "10.0.0.1 ::ffff:127.0.0.1"
		fmt.Fprintln(calls, "resolve", name)
		switch {
		case name == "ssh.test":
			return parseAddrs(private + " 203.0.113.22"), nil
		case strings.HasPrefix(name, "private."):
			return parseAddrs(private), nil
		}
		return parseAddrs(private + " 203.0.113.1"), nil
	}
	network.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		fmt.Fprintln(calls, "dial", address)
		return nil, errors.New("it is down")
	}
	return network
}

// networkCallsFor returns the lookups and dials that a request causes.
func networkCallsFor(t *testing.T, request []byte) string {
	list, err := allow.Parse("exact.test *.wild.test ssh.test:22 198.51.100.7:8080 10.0.0.5")
	Must(t, err)
	var calls Buffer
	listener := newChannelListener()
	defer listener.stop()
	go New(Options{Hosts: list, Network: newOfflineNetwork(t, &calls)}, &Buffer{}).Serve(t.Context(), listener)

	pipe, _ := net.Pipe() // The pipe provides the methods that replayConn does not override.
	closed := make(chan struct{})
	onClose := sync.OnceFunc(func() { close(closed) })
	listener.deliver(&replayConn{Conn: pipe, request: bytes.NewReader(request), onClose: onClose})
	select {
	case <-closed:
	case <-time.After(WaitTimeout):
		t.Fatal("the connection outlived its client")
	}
	return calls.String()
}

// fuzzRequests checks each lookup and dial against a regular expression that restates the allowlist.
// seeds maps requests to their exact calls, which shows that valid requests do get through.
func fuzzRequests(f *testing.F, seeds map[string]string) {
	const (
		names     = `(exact|ssh|([a-z0-9_-]+\.)+wild)\.test`
		addresses = `((203\.0\.113\.1|10\.0\.0\.5):(80|443)|203\.0\.113\.22:22|198\.51\.100\.7:8080)`
	)
	allowed := regexp.MustCompile(`^(resolve ` + names + `|dial ` + addresses + `)\n$`)
	for request := range seeds {
		f.Add([]byte(request))
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		calls := networkCallsFor(t, request)
		if want, isSeed := seeds[string(request)]; isSeed {
			Equal(t, "the lookups and dials", calls, want)
		}
		for call := range strings.Lines(calls) {
			if !allowed.MatchString(call) {
				t.Errorf("not allowed: %q", call)
			}
		}
	})
}

func FuzzHTTP(f *testing.F) {
	const rest = " HTTP/1.1\r\nHost: other.test\r\n\r\n"
	fuzzRequests(f, map[string]string{
		"GET http://EXACT.test./a?b" + rest:           "resolve exact.test\ndial 203.0.113.1:80\n",
		"GET https://10.0.0.5/" + rest:                "dial 10.0.0.5:443\n",
		"GET http://private.wild.test/" + rest:        "resolve private.wild.test\n",
		"GET http://exact.test@other.test/" + rest:    "",
		"GET / HTTP/1.1\r\nHost: exact.test\r\n\r\n":  "",
		"POST http://exact.test:22/ HTTP/1.0\r\n\r\n": "",
	})
}

func FuzzCONNECT(f *testing.F) {
	const rest = " HTTP/1.1\r\nHost: exact.test\r\n\r\n"
	fuzzRequests(f, map[string]string{
		"CONNECT ssh.test:22" + rest:                "resolve ssh.test\ndial 203.0.113.22:22\n",
		"CONNECT a.b.wild.test:443" + rest:          "resolve a.b.wild.test\ndial 203.0.113.1:443\n",
		"CONNECT [::ffff:198.51.100.7]:8080" + rest: "dial 198.51.100.7:8080\n",
		"CONNECT wild.test:443" + rest:              "",
		"CONNECT 10.0.0.5:65616" + rest:             "",
	})
}

func FuzzSOCKS(f *testing.F) {
	const connect = "\x05\x01\x00\x05\x01\x00"
	fuzzRequests(f, map[string]string{
		connect + "\x03\x0aexact.test\x01\xbb":                     "resolve exact.test\ndial 203.0.113.1:443\n",
		connect + "\x01\x0a\x00\x00\x05\x00\x50":                   "dial 10.0.0.5:80\n",
		connect + "\x03\x10a.test\x00wild.test\x00\x50":            "",
		connect + "\x04" + strings.Repeat("\x00", 16) + "\x00\x50": "",
		connect + "\x03\x0aexact.test\x01":                         "",
	})
}
