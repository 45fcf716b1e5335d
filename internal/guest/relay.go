//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"parallel-cc/internal/tunnel"
)

const relaySpareThreads = 2

// runRelay copies between stdio and init's socket until either side ends. Unless idleTimeout is zero, it also
// ends when the host has sent nothing for that long. Over a network, the death of the host may give no other sign.
func runRelay(socket string, idleTimeout time.Duration) error {
	runtime.GOMAXPROCS(1)
	if err := hardenProcess(relaySpareThreads); err != nil {
		return err
	}
	conn, err := dialInit(socket, func() {})
	if err != nil {
		return err
	}

	ended := make(chan struct{})
	end := sync.OnceFunc(func() { close(ended) })
	host := newStdioConn()
	var input io.Reader = host
	if idleTimeout > 0 {
		input = idleReader{Reader: host, timer: time.AfterFunc(idleTimeout, end), timeout: idleTimeout}
	}
	copyThenEnd := func(dst io.Writer, src io.Reader) {
		_, _ = tunnel.Copy(dst, src)
		end()
	}
	// These goroutines end with the process at the latest.
	go copyThenEnd(conn, input)
	go copyThenEnd(host, conn)
	<-ended
	return nil
}

// idleReader restarts a timer before each read, so that the timer fires only when data stops flowing.
type idleReader struct {
	io.Reader
	timer   *time.Timer
	timeout time.Duration
}

func (r idleReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.timeout)
	return r.Reader.Read(p)
}

// dialInit connects to init's socket, and calls beforeRetry after each failure. It
// retries because an engine reports a sandbox as running before init is listening.
func dialInit(socket string, beforeRetry func()) (*net.UnixConn, error) {
	dial := func() (*net.UnixConn, error) { return net.DialUnix("unix", nil, abstractAddress(socket)) }
	conn, err := backoff.Retry(context.Background(), dial,
		backoff.WithBackOff(backoff.NewConstantBackOff(2*time.Millisecond)),
		backoff.WithMaxElapsedTime(10*time.Second),
		backoff.WithNotify(func(error, time.Duration) { beforeRetry() }),
	)
	if err != nil {
		return nil, fmt.Errorf("connect to the sandbox's main helper process: %w", err)
	}
	return conn, nil
}
