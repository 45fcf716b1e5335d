//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// initSpareThreads is the number of threads that init reserves. All of its I/O on pipes and sockets is
// non-blocking, so it needs threads only for its one processor and for system calls that wait on a disk.
const initSpareThreads = 4

// acceptRetryDelay is the pause after a failed accept. The usual cause is
// that the sandbox is temporarily out of memory or descriptors.
const acceptRetryDelay = 50 * time.Millisecond

// server is the state of init, which all tunnels share.
type server struct {
	// executable is the path of this program.
	executable string
	reaper     *reaper
	mounts     mountWatcher
	resolver   resolver
	packages   packageEnv
	// linger is nil if the sandbox's files outlast init.
	linger *lingerTracker

	openTunnels atomic.Int64
	// busyTunnels counts the open tunnels that have run a command, or are about to.
	busyTunnels atomic.Int64
	// stopping is set once the sandbox has begun to shut down.
	stopping atomic.Bool
}

// newServer makes this process init. From then on it reaps every child, and discards signals.
func newServer() (*server, error) {
	// The image may set GOMAXPROCS and GOGC, but they are meant for the workload.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(100)
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &server{executable: executable, reaper: startReaper()}
	if err := hardenProcess(initSpareThreads); err != nil {
		return nil, err
	}
	return s, nil
}

// acceptTunnels serves each connection that isAllowed approves as a tunnel, until the listener is closed.
func (s *server) acceptTunnels(listener net.Listener, isAllowed func(net.Conn) bool) error {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil:
			time.Sleep(acceptRetryDelay)
		case !isAllowed(conn):
			_ = conn.Close()
		default:
			go func() { _ = s.serveTunnel(conn, true) }() // It ends with the tunnel.
		}
	}
}

// serveTunnel answers the calls of one tunnel until the tunnel ends. If waitForCalls is
// set, it then waits until the unfinished calls have killed their commands.
func (s *server) serveTunnel(conn io.ReadWriteCloser, waitForCalls bool) error {
	t, err := tunnel.Guest(conn)
	if err != nil {
		return fmt.Errorf("open the connection to the host: %w", err)
	}
	s.openTunnels.Add(1)
	if s.linger != nil {
		s.linger.tunnelOpened(conn)
		defer s.linger.tunnelClosed(conn)
	}

	h := &handler{server: s}
	var calls sync.WaitGroup
	for {
		call, err := t.Accept()
		if err != nil {
			break
		}
		if call.Request.Resolve != "" {
			s.resolver.register(call)
		}
		calls.Go(func() { h.handle(call) })
	}

	s.openTunnels.Add(-1)
	h.close()
	if waitForCalls {
		_ = t.Close()
		calls.Wait()
	}
	return nil
}

// shutDown sends SIGTERM to every process, and then stops the sandbox. In between, it waits
// up to grace for the processes to exit, and for the busy tunnels to collect their work.
func (s *server) shutDown(grace time.Duration) {
	s.stopping.Store(true)
	for _, pid := range descendants(os.Getpid()) {
		_ = unix.Kill(pid, unix.SIGTERM)
		_ = unix.Kill(pid, unix.SIGCONT) // A stopped process cannot act on SIGTERM.
	}
	pollUntil(grace, 20*time.Millisecond, func() bool {
		return s.busyTunnels.Load() == 0 && len(descendants(os.Getpid())) == 0
	})
	s.stop()
}

// stop ends the sandbox at once, and leaves its files.
func (s *server) stop() {
	if s.linger == nil {
		os.Exit(0)
	}
	s.linger.stopWorkload()
}
