package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"parallel-cc/internal/egress/allow"
	. "parallel-cc/internal/test/testrig"
)

// getByName requests a page as a program does that has found the target through the resolver.
func (f *fixture) getByName(target string) string {
	parsed, err := allow.ParseTarget(target)
	Must(f.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(f.t, err)
	go f.proxy.ForwardName(f.t.Context(), listener, parsed)
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return "" // The reset has overtaken the end of the handshake.
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, getRoot)
	response, _ := io.ReadAll(conn)
	return string(response)
}

func TestANameIsCheckedForPrivateAddressesAtEachConnection(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "*.test", StartServer(t, RespondWith("page")).Address())
	Contains(t, f.getByName("public.test:80"), "page")
	Equal(t, "the response from a private address", f.getByName("private.test:443"), "")
	Equal(t, "the lookups and dials", f.calls.String(), "resolve public.test\ndial 203.0.113.1:80\nresolve private.test\n")
	Contains(t, f.log.String(), "resolves to the private address 10.0.0.1")
}

func TestANameThatResolvesToAMappedPortCannotReachThePortItself(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "mixed.test:5432 127.0.0.1:5432=18432", StartServer(t, RespondWith("page")).Address())
	Contains(t, f.getByName("mixed.test:5432"), "page")
	Contains(t, f.calls.String(), "dial 127.0.0.1:18432\n")
	Equal(t, "the unmapped port was dialled", strings.Contains(f.calls.String(), "127.0.0.1:5432"), false)
}

func TestARefusedLookupIsReportedOncePerFlag(t *testing.T) {
	t.Parallel()
	var log Buffer
	p := New(Options{UpdateCommand: "update ID"}, &log)
	for _, name := range []string{"proxy.golang.org", "sum.golang.org", "proxy.golang.org"} {
		p.RefuseLookup(t.Context(), name)
	}
	Equal(t, "the log", log.String(), "warning: blocked a lookup of proxy.golang.org, which is not on the allowlist; "+
		"allow it with --allow-host @go, or without a restart: `update ID --allow-host @go`\n")
	Equal(t, "the refused names", fmt.Sprint(p.Traffic().Refused), "[proxy.golang.org sum.golang.org]")
}

// fakeSandbox has a server on port 8000 of every address. It records each dial.
type fakeSandbox struct {
	origin string
	calls  *Buffer
}

func (s fakeSandbox) Dial(port uint16) (net.Conn, error) {
	return s.DialAddress(fmt.Sprint("loopback:", port))
}

func (s fakeSandbox) DialAddress(address string) (net.Conn, error) {
	fmt.Fprintln(s.calls, "inside", address)
	if !strings.HasSuffix(address, ":8000") {
		return nil, errors.New("nothing listens")
	}
	return net.Dial("tcp", s.origin)
}

func TestLocalTargetsAreDialledInsideTheSandbox(t *testing.T) {
	t.Parallel()
	origin := StartServer(t, RespondWith("page")).Address()
	for _, test := range []struct {
		rules, target, calls string
		hasNetwork, warns    bool
	}{
		{rules: "*:*", target: "0.0.0.0:8000", calls: "inside loopback:8000\n"},
		{rules: "*:*", target: "sandbox:8000", calls: "inside loopback:8000\n"},
		{rules: "a.test", target: "sandbox:8001", calls: "inside loopback:8001\n"},
		{rules: "a.test", target: "[::1]:8000", calls: "inside loopback:8000\n"},
		{rules: "a.test", target: "[::1]:8001", calls: "inside loopback:8001\n", warns: true},
		{rules: "127.0.0.1:8000", target: "127.0.0.1:8000", calls: "dial 127.0.0.1:8000\n"},
		{rules: "a.test", target: "db:8000", warns: true},
		{rules: "*:*", target: "db:8000", hasNetwork: true, calls: "inside db:8000\n"},
		{rules: "a.test", target: "172.18.0.2:8000", hasNetwork: true, calls: "inside 172.18.0.2:8000\n"},
		{rules: "a.test", target: "203.0.113.1:8000", hasNetwork: true, warns: true},
	} {
		for _, via := range protocols() {
			f := newFixture(t, test.rules, origin)
			sandbox := fakeSandbox{origin: origin, calls: &f.calls}
			f.proxy.dialer.local = Local{Sandbox: sandbox, Hostname: "sandbox", HasNetwork: test.hasNetwork}
			what := fmt.Sprintf("%s by %s with %s: ", test.target, via, test.rules)
			Equal(t, what+"the page arrived", f.start().get(via, test.target) != "", strings.HasSuffix(test.calls, ":8000\n"))
			Equal(t, what+"the dials", f.calls.String(), test.calls)
			Equal(t, what+"a warning", f.log.String() != "", test.warns)
		}
	}
}
