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

// runConnect is ssh's ProxyCommand, in any image.
func runConnect(host, port string) error {
	proxy, err := netip.ParseAddrPort(os.Getenv(tunnel.ProxyVariable))
	if err != nil {
		return errors.New("this sandbox has no proxy; start it with --allow-host")
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(proxy))
	if err != nil {
		return err
	}
	defer conn.Close()
	target := net.JoinHostPort(host, port)
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return err
	}
	answer := textproto.NewReader(bufio.NewReader(conn))
	status, err := answer.ReadLine()
	if err == nil {
		_, err = answer.ReadMIMEHeader()
	}
	if err != nil {
		return fmt.Errorf("connect to %s: %w", target, err)
	}
	if !strings.HasPrefix(status, "HTTP/1.1 200") {
		reason, _ := answer.ReadLine()
		return errors.New(reason)
	}
	return splice(conn, answer.R)
}

// runDial is for the doctor, whose image may have no program that can.
func runDial(address string) error {
	at, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(at))
	if err != nil {
		return err
	}
	defer conn.Close()
	return splice(conn, conn)
}

// splice joins stdio to conn, whose input is read through from.
func splice(conn *net.TCPConn, from io.Reader) error {
	go func() { // ends with the process
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err := io.Copy(os.Stdout, from)
	return err
}
