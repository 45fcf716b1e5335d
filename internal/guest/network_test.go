//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func assertEchoes(t *testing.T, conn net.Conn) {
	t.Helper()
	defer conn.Close()
	_, err := io.WriteString(conn, "hello")
	Must(t, err)
	Must(t, tunnel.CloseWrite(conn))
	reply, err := io.ReadAll(conn)
	Must(t, err)
	Equal(t, "the reply", string(reply), "hello")
}

// echoOnce accepts one connection, and sends its data back.
func echoOnce(listener net.Listener) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.Copy(conn, conn)
}

func listenOnLoopback(t *testing.T) (net.Listener, netip.AddrPort) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, netip.MustParseAddrPort(listener.Addr().String())
}

func TestTheHostCanDialAPortOfTheSandbox(t *testing.T) {
	t.Parallel()
	server, address := listenOnLoopback(t)
	go echoOnce(server)
	conn, err := startInit(t).Dial(address.Port())
	Must(t, err)
	assertEchoes(t, conn)
}

func TestConnectionsToASocketReachTheHostAndAreCounted(t *testing.T) {
	t.Parallel()
	listener, err := startInit(t).Listen(t.Context(), tunnel.Socket{Network: "tcp", Address: "127.0.0.1:0"})
	Must(t, err)
	defer listener.Close()
	go echoOnce(listener)
	conn, err := net.Dial("tcp", listener.Addr().String())
	Must(t, err)
	assertEchoes(t, conn)

	stats, err := listener.AcceptStats(t.Context())
	Must(t, err)
	Equal(t, "the accepted connections", stats.Accepted, 1)
}

func TestListenCanWaitForAnAddressInUse(t *testing.T) {
	t.Parallel()
	c := startInit(t)
	socket := tunnel.Socket{Network: "unix", Address: "@" + newSocketName()}
	first, err := c.Listen(t.Context(), socket)
	Must(t, err)
	_, err = c.Listen(t.Context(), socket)
	assertFailure(t, err, tunnel.Other, "address already in use")

	socket.WaitIfInUse = true
	second, err := c.Listen(t.Context(), socket)
	Must(t, err)
	defer second.Close()
	go echoOnce(second)
	Must(t, first.Close())
	Eventually(t, "a reply from the second listener", func() bool {
		conn, err := net.Dial(socket.Network, socket.Address)
		if err != nil {
			return false
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "x")
		n, _ := conn.Read(make([]byte, 1))
		return n == 1
	})
}

func TestProbeReturnsTheAddressesThatAccept(t *testing.T) {
	t.Parallel()
	_, open := listenOnLoopback(t)
	closed := netip.MustParseAddrPort(RefusingAddress(t))
	reachable := probe([]netip.AddrPort{closed, open}, WaitTimeout, 0)
	Equal(t, "the reachable addresses", fmt.Sprint(reachable), "["+open.String()+"]")
}

func TestLoopbackAndInvalidAddressesAreNotProbed(t *testing.T) {
	t.Parallel()
	// These are literal addresses, so resolving them sends nothing.
	targets := resolveTargets([]string{"127.0.0.1:80", "[::1]:80", "192.0.2.1:0", "192.0.2.1", "192.0.2.1:443"})
	Equal(t, "the targets", fmt.Sprint(targets), "[192.0.2.1:443]")
}

func TestAProxysResponseIsSeparatedFromTheDataAfterIt(t *testing.T) {
	t.Parallel()
	var request strings.Builder
	proxy := func(response string) io.ReadWriter {
		return struct {
			io.Reader
			io.Writer
		}{strings.NewReader(response), &request}
	}
	incoming, err := requestProxyTunnel(proxy("HTTP/1.1 200 OK\r\n\r\nSSH-2.0"), "example.com:22")
	Must(t, err)
	data, err := io.ReadAll(incoming)
	Must(t, err)
	Equal(t, "the request", request.String(), "CONNECT example.com:22 HTTP/1.1\r\nHost: example.com:22\r\n\r\n")
	Equal(t, "the data", string(data), "SSH-2.0")

	_, err = requestProxyTunnel(proxy("HTTP/1.1 403 Forbidden\r\n\r\nnot allowed\n"), "example.com:22")
	Equal(t, "the refusal", fmt.Sprint(err), "not allowed")
}
