//go:build linux

package main

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func exchangeDatagrams(t *testing.T, address, query string) string {
	t.Helper()
	conn, err := net.Dial("udp", address)
	Must(t, err)
	defer conn.Close()
	Must(t, conn.SetDeadline(time.Now().Add(WaitTimeout)))
	_, err = conn.Write([]byte(query))
	Must(t, err)
	response := make([]byte, tunnel.MaxDNSPacket)
	n, err := conn.Read(response)
	Must(t, err)
	return string(response[:n])
}

func TestTheResolverOnlyCarriesPackets(t *testing.T) {
	t.Parallel()
	c := startInit(t)
	first, err := c.Resolve(t.Context(), "127.0.0.1:0")
	Must(t, err)
	defer first.Close()
	info, err := first.Info(t.Context())
	Must(t, err)
	go first.Serve(bytes.ToUpper)
	Equal(t, "the response", exchangeDatagrams(t, info.Address, "anything at all"), "ANYTHING AT ALL")

	second, err := c.Resolve(t.Context(), "127.0.0.1:0")
	Must(t, err)
	defer second.Close()
	secondInfo, err := second.Info(t.Context())
	Must(t, err)
	go second.Serve(bytes.ToLower)
	Equal(t, "the calls share their addresses", secondInfo.Range == info.Range, false)
	Equal(t, "the newest call's response", exchangeDatagrams(t, info.Address, "Anything"), "anything")
}

func TestTheResolverReportsAnAddressInUse(t *testing.T) {
	t.Parallel()
	taken, err := net.ListenPacket("udp", "127.0.0.1:0")
	Must(t, err)
	defer taken.Close()
	resolver, err := startInit(t).Resolve(t.Context(), taken.LocalAddr().String())
	Must(t, err)
	defer resolver.Close()
	_, err = resolver.Info(t.Context())
	assertFailure(t, err, tunnel.Other, "address already in use")
}

func TestATunnelCanHoldManyListeners(t *testing.T) {
	t.Parallel()
	c := startInit(t)
	ctx, cancel := context.WithTimeout(t.Context(), WaitTimeout)
	defer cancel()
	for range 300 {
		listener, err := c.ListenSparingly(ctx, tunnel.Socket{Network: "unix", Address: "@" + newSocketName()})
		Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
	}
}
