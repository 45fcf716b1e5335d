//go:build linux

package main

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// firstTunnelPatience is the least that a lingering init waits for its owner to come.
const firstTunnelPatience = 5 * time.Minute

// lingering is for a sandbox whose files go when init does. Where another would
// end, this one is vacated: its processes end, and it exits only once no tunnel
// has asked for its files for a while.
type lingering struct {
	grace time.Duration
	// keep means that the end of the first tunnel does not vacate it.
	keep bool

	mu      sync.Mutex
	conns   map[io.Closer]bool
	first   io.Closer
	vacated bool
	exit    *time.Timer
}

func newLingering(grace time.Duration, keep bool) *lingering {
	l := &lingering{grace: grace, keep: keep, conns: map[io.Closer]bool{}}
	if l.exit = time.AfterFunc(max(grace, firstTunnelPatience), func() { os.Exit(0) }); keep {
		l.exit.Stop()
	}
	return l
}

func (l *lingering) opened(conn io.Closer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conns[conn] = true; l.first == nil && !l.vacated {
		l.first = conn
	}
	l.exit.Stop()
}

func (l *lingering) closed(conn io.Closer) {
	l.mu.Lock()
	delete(l.conns, conn)
	ends := (conn == l.first && !l.keep) || (l.vacated && len(l.conns) == 0)
	l.mu.Unlock()
	if ends {
		l.vacate()
	}
}

// vacate may be repeated. It then spares the tunnels, which have come for the files.
func (l *lingering) vacate() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.vacated {
		for conn := range l.conns {
			_ = conn.Close()
		}
	}
	killDescendants()
	if l.vacated = true; len(l.conns) == 0 {
		l.exit.Reset(l.grace)
	}
}

// The orders that a back end can give without a tunnel. The workload could too, and would harm only itself.
const (
	orderSuffix = ".orders"
	vacateOrder = "vacate"
	exitOrder   = "exit"
)

// takeOrders ends with the process.
func (l *lingering) takeOrders(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			time.Sleep(50 * time.Millisecond) // out of memory or descriptors, for now
			continue
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		switch order, _ := io.ReadAll(io.LimitReader(conn, 16)); string(order) {
		case exitOrder:
			os.Exit(0)
		case vacateOrder:
			l.vacate()
		}
		_ = conn.Close()
	}
}

// runOrder returns once init has obeyed.
func runOrder(socket, order string) error {
	conn, err := net.DialUnix("unix", nil, socketAddress(socket+orderSuffix))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, order)
	err = errors.Join(err, conn.CloseWrite())
	_, _ = io.Copy(io.Discard, conn)
	return err
}

// runLaunch wakes the shell that waits, as PID 1, to become init, and then prints which addresses can be reached.
func runLaunch(socket string, addresses []string) error {
	conn, err := dialInit(socket, func() { _ = unix.Kill(1, unix.SIGUSR1) })
	if err != nil {
		return err
	}
	_ = conn.Close()
	return printReachable(addresses)
}

// runSummon is for a machine that has a PID 1 of its own. Two that race are no harm: one init fails to listen.
func runSummon(socket string, silence time.Duration, lingerArgs []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	conn, err := dialInit(socket, sync.OnceFunc(func() {
		init := exec.Command(self, append([]string{"init", socket, "linger"}, lingerArgs...)...) //nolint:noctx // it is to outlive us
		init.Dir, init.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
		_ = init.Start() // dialInit then gives up
	}))
	if err != nil {
		return err
	}
	_ = conn.Close()
	return runRelay(socket, silence)
}
