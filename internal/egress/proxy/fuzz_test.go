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

// recordedClient sends its bytes, half-closes, and discards the answer.
type recordedClient struct {
	net.Conn
	request io.Reader
	closed  func()
}

func (c *recordedClient) Read(p []byte) (int, error)  { return c.request.Read(p) }
func (c *recordedClient) Write(p []byte) (int, error) { return len(p), nil }

func (c *recordedClient) Close() error {
	c.closed()
	return c.Conn.Close()
}

// oneClient is a listener for a single connection.
type oneClient struct{ *handOff }

func (oneClient) Close() error   { return nil }
func (oneClient) Addr() net.Addr { return &net.TCPAddr{} }

// stepsFor returns each lookup and dial that a request causes. No socket is opened.
func stepsFor(t *testing.T, request []byte) string {
	list, err := allow.Parse("exact.test *.wild.test ssh.test:22 198.51.100.7:8080 10.0.0.5")
	Must(t, err)
	network, err := outbound.New(Variables())
	Must(t, err)
	var steps Buffer
	network.Resolve = func(_ context.Context, name string) ([]netip.Addr, error) {
		fmt.Fprintln(&steps, "resolve", name)
		answers := []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("::ffff:127.0.0.1")}
		if name == "ssh.test" {
			return append(answers, netip.MustParseAddr("203.0.113.22")), nil
		} else if !strings.HasPrefix(name, "private.") {
			answers = append(answers, netip.MustParseAddr("203.0.113.1"))
		}
		return answers, nil
	}
	network.Dial = func(_ context.Context, _, address string) (net.Conn, error) {
		fmt.Fprintln(&steps, "dial", address)
		return nil, errors.New("it is down")
	}
	unused, _ := net.Pipe()
	closed := make(chan struct{})
	listener := oneClient{&handOff{conns: make(chan net.Conn, 1), ended: make(chan struct{})}}
	listener.conns <- &recordedClient{unused, bytes.NewReader(request), sync.OnceFunc(func() { close(closed) })}
	defer close(listener.ended)
	go New(list, network, &Buffer{}).Serve(t.Context(), listener)
	select {
	case <-closed:
	case <-time.After(Patience):
		t.Fatal("the connection outlived its client")
	}
	return steps.String()
}

// fuzzWays checks each step against a second spelling of the list. The seeds
// have their exact steps, which shows that the requests do get through.
func fuzzWays(f *testing.F, seeds map[string]string) {
	allowed := regexp.MustCompile(`^(resolve (exact|ssh|([a-z0-9_-]+\.)+wild)\.test|dial ((203\.0\.113\.1|10\.0\.0\.5):(80|443)|203\.0\.113\.22:22|198\.51\.100\.7:8080))\n$`)
	for request := range seeds {
		f.Add([]byte(request))
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		steps := stepsFor(t, request)
		if want, isSeed := seeds[string(request)]; isSeed {
			Equal(t, "the steps", steps, want)
		}
		for step := range strings.Lines(steps) {
			if !allowed.MatchString(step) {
				t.Errorf("not allowed: %q", step)
			}
		}
	})
}

func FuzzHTTP(f *testing.F) {
	const rest = " HTTP/1.1\r\nHost: other.test\r\n\r\n"
	fuzzWays(f, map[string]string{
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
	fuzzWays(f, map[string]string{
		"CONNECT ssh.test:22" + rest:                "resolve ssh.test\ndial 203.0.113.22:22\n",
		"CONNECT a.b.wild.test:443" + rest:          "resolve a.b.wild.test\ndial 203.0.113.1:443\n",
		"CONNECT [::ffff:198.51.100.7]:8080" + rest: "dial 198.51.100.7:8080\n",
		"CONNECT wild.test:443" + rest:              "",
		"CONNECT 10.0.0.5:65616" + rest:             "",
	})
}

func FuzzSOCKS(f *testing.F) {
	const connect = "\x05\x01\x00\x05\x01\x00"
	fuzzWays(f, map[string]string{
		connect + "\x03\x0aexact.test\x01\xbb":                     "resolve exact.test\ndial 203.0.113.1:443\n",
		connect + "\x01\x0a\x00\x00\x05\x00\x50":                   "dial 10.0.0.5:80\n",
		connect + "\x03\x10a.test\x00wild.test\x00\x50":            "",
		connect + "\x04" + strings.Repeat("\x00", 16) + "\x00\x50": "",
		connect + "\x03\x0aexact.test\x01":                         "",
	})
}
