//go:build linux

package main

import (
	"fmt"
	"net"
	"runtime"
	"time"

	"parallel-cc/internal/tunnel"
)

// runRelay joins stdio to init's socket until either side ends.
func runRelay(socket string) error {
	runtime.GOMAXPROCS(1)
	if err := survive(2); err != nil {
		return err
	}
	conn, err := dialInit(socket)
	if err != nil {
		return err
	}
	host := newStdio()
	ended := make(chan struct{}, 2)
	go func() { _, _ = tunnel.Copy(conn, host); ended <- struct{}{} }()
	go func() { _, _ = tunnel.Copy(host, conn); ended <- struct{}{} }()
	<-ended
	return nil
}

// dialInit retries, because an engine calls a sandbox running before init listens.
func dialInit(socket string) (*net.UnixConn, error) {
	deadline := time.Now().Add(10 * time.Second)
	for {
		conn, err := net.DialUnix("unix", nil, socketAddress(socket))
		if err == nil {
			return conn, nil
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("reach init: %w", err)
		}
		time.Sleep(2 * time.Millisecond)
	}
}
