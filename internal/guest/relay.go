//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"runtime"
	"time"

	"parallel-cc/internal/tunnel"
)

// runRelay joins stdio to init's socket until either side ends. Over a network
// the end of a dead owner may never arrive, and so silence, unless zero, ends it too.
func runRelay(socket string, silence time.Duration) error {
	runtime.GOMAXPROCS(1)
	if err := survive(2); err != nil {
		return err
	}
	conn, err := dialInit(socket, func() {})
	if err != nil {
		return err
	}
	host := newStdio()
	ended := make(chan struct{}, 3)
	input := io.Reader(host)
	if silence > 0 {
		input = watchedReader{host, time.AfterFunc(silence, func() { ended <- struct{}{} }), silence}
	}
	go func() { _, _ = tunnel.Copy(conn, input); ended <- struct{}{} }()
	go func() { _, _ = tunnel.Copy(host, conn); ended <- struct{}{} }()
	<-ended
	return nil
}

// watchedReader puts a timer off for as long as data comes.
type watchedReader struct {
	io.Reader
	timer   *time.Timer
	silence time.Duration
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.silence)
	return r.Reader.Read(p)
}

// dialInit retries, because an engine calls a sandbox running before init listens. It nudges after each failure.
func dialInit(socket string, nudge func()) (*net.UnixConn, error) {
	deadline := time.Now().Add(10 * time.Second)
	for {
		conn, err := net.DialUnix("unix", nil, socketAddress(socket))
		if err == nil {
			return conn, nil
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("reach init: %w", err)
		}
		nudge()
		time.Sleep(2 * time.Millisecond)
	}
}
