//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/textproto"
	"os"
	"strings"

	"parallel-cc/internal/tunnel"
)

// runConnect connects stdio to a host through the sandbox's proxy. It is
// ssh's ProxyCommand, because the image may have no program that could be one.
func runConnect(host, port string) error {
	proxy, err := netip.ParseAddrPort(os.Getenv(tunnel.ProxyVariable))
	if err != nil {
		return errors.New("this sandbox has no allowed hosts; allow one with --allow-host")
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(proxy))
	if err != nil {
		return err
	}
	defer conn.Close()
	incoming, err := requestProxyTunnel(conn, net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	return copyStdio(conn, incoming)
}

// requestProxyTunnel sends an HTTP CONNECT request. It returns a reader for the data
// that follows the response, because some of that data may already be buffered.
func requestProxyTunnel(proxy io.ReadWriter, target string) (io.Reader, error) {
	if _, err := fmt.Fprintf(proxy, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return nil, err
	}
	response := textproto.NewReader(bufio.NewReader(proxy))
	status, err := response.ReadLine()
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", target, err)
	}
	if _, err := response.ReadMIMEHeader(); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", target, err)
	}
	if !strings.HasPrefix(status, "HTTP/1.1 200") {
		reason, _ := response.ReadLine() // The proxy explains a refusal in the first line of the body.
		return nil, errors.New(reason)
	}
	return response.R, nil
}

// runDial connects stdio to a TCP address. The doctor uses it, because the image may have no program that can.
func runDial(address string) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(target))
	if err != nil {
		return err
	}
	defer conn.Close()
	return copyStdio(conn, conn)
}

// copyStdio copies stdin to conn, and incoming to stdout. It returns when incoming ends.
func copyStdio(conn *net.TCPConn, incoming io.Reader) error {
	go func() { // It ends with the process at the latest.
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err := io.Copy(os.Stdout, incoming)
	return err
}
