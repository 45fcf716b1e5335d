package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	socks "golang.org/x/net/proxy"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a proxy with a fake resolver and a fake dialer. Whatever address the proxy
// dials, a successful dial reaches one server that the test has started on loopback.
type fixture struct {
	t       *testing.T
	proxy   *Proxy
	network *outbound.Network
	// address is where the proxy listens.
	address string
	// calls records each lookup and each dial.
	calls Buffer
	log   Buffer
}

func startFixture(t *testing.T, rules, origin string, variables ...string) *fixture {
	return newFixture(t, rules, origin, variables...).start()
}

// newFixture returns a fixture that has not been started. variables holds the host's NAME=VALUE entries.
func newFixture(t *testing.T, rules, origin string, variables ...string) *fixture {
	list, err := allow.Parse(rules)
	Must(t, err)
	network, err := outbound.New(FakeGetenv(variables...))
	Must(t, err)
	f := &fixture{t: t, network: network}
	network.Resolve = f.resolve
	network.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		fmt.Fprintln(&f.calls, "dial", address)
		switch {
		case strings.Contains(address, "dead"):
			<-ctx.Done()
			return nil, ctx.Err()
		case strings.HasPrefix(address, "down."):
			return nil, errors.New("it is down")
		}
		return net.Dial("tcp", origin)
	}
	f.proxy = New(Options{Hosts: list, Network: network}, &f.log)
	return f
}

func (f *fixture) resolve(_ context.Context, name string) ([]netip.Addr, error) {
	fmt.Fprintln(&f.calls, "resolve", name)
	records := map[string]string{
		"public.test":  "203.0.113.1",
		"private.test": "10.0.0.1",
		"mapped.test":  "::ffff:169.254.169.254",
		"mixed.test":   "127.0.0.1 203.0.113.1",
		"dual.test":    "2001:db8::dead 203.0.113.1",
	}
	return parseAddrs(records[name]), nil
}

func parseAddrs(text string) []netip.Addr {
	var addrs []netip.Addr
	for field := range strings.FieldsSeq(text) {
		addrs = append(addrs, netip.MustParseAddr(field))
	}
	return addrs
}

func (f *fixture) start() *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(f.t, err)
	f.address = listener.Addr().String()
	go f.proxy.Serve(f.t.Context(), listener)
	return f
}

// connect opens a connection to the proxy, and writes a request.
func (f *fixture) connect(request string) *net.TCPConn {
	conn, err := net.Dial("tcp", f.address)
	Must(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	Must(f.t, conn.SetDeadline(time.Now().Add(WaitTimeout)))
	_, err = io.WriteString(conn, request)
	Must(f.t, err)
	return conn.(*net.TCPConn)
}

// send writes a request on a new connection, and returns everything that comes back.
func (f *fixture) send(request string) string {
	conn := f.connect(request)
	defer conn.Close()
	response, _ := io.ReadAll(conn)
	return string(response)
}

// protocol is a way of using the proxy.
type protocol string

const (
	plainHTTP   protocol = "plain"
	httpConnect protocol = "connect"
	socks5      protocol = "socks"
)

func protocols() []protocol { return []protocol{plainHTTP, httpConnect, socks5} }

const getRoot = "GET / HTTP/1.0\r\n\r\n"

// get requests a page from HOST:PORT. It returns "page" if the page arrived, and otherwise "".
func (f *fixture) get(via protocol, target string) string {
	var response string
	switch via {
	case plainHTTP:
		response = f.send("GET http://" + target + "/ HTTP/1.0\r\n\r\n")
	case httpConnect:
		// The inner request follows at once, without waiting for the response to CONNECT.
		response = f.send("CONNECT " + target + " HTTP/1.1\r\nHost: x\r\n\r\n" + getRoot)
	case socks5:
		response = f.getViaSOCKS(target)
	}
	if strings.HasSuffix(response, "page") {
		return "page"
	}
	return ""
}

func (f *fixture) getViaSOCKS(target string) string {
	dialer, err := socks.SOCKS5("tcp", f.address, nil, socks.Direct)
	Must(f.t, err)
	conn, err := dialer.Dial("tcp", target)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, getRoot)
	response, _ := io.ReadAll(conn)
	return string(response)
}
