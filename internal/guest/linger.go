//go:build linux

package main

import (
	"io"
	"os"
	"sync"
	"time"
)

// firstTunnelTimeout is the least time that a lingering init waits for its first tunnel.
const firstTunnelTimeout = 5 * time.Minute

type lingerOptions struct {
	// grace is how long the files stay available after the workload has stopped and the last tunnel has ended.
	grace time.Duration
	// keep means that the workload goes on after the first tunnel has ended.
	keep bool
}

// lingerTracker delays the exit of init in a sandbox whose files are lost when init exits, such as a pod.
// Where another init would exit, this one only stops the workload. It exits once it has had no tunnel for
// the grace period, so that the host can still come back for the files.
type lingerTracker struct {
	options lingerOptions

	mu          sync.Mutex
	tunnels     map[io.Closer]bool
	firstTunnel io.Closer
	stopped     bool
	exitTimer   *time.Timer
}

func newLingerTracker(options lingerOptions) *lingerTracker {
	l := &lingerTracker{options: options, tunnels: map[io.Closer]bool{}}
	l.exitTimer = time.AfterFunc(max(options.grace, firstTunnelTimeout), func() { os.Exit(0) })
	if options.keep {
		l.exitTimer.Stop()
	}
	return l
}

func (l *lingerTracker) tunnelOpened(conn io.Closer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tunnels[conn] = true
	if l.firstTunnel == nil && !l.stopped {
		l.firstTunnel = conn
	}
	l.exitTimer.Stop()
}

func (l *lingerTracker) tunnelClosed(conn io.Closer) {
	l.mu.Lock()
	delete(l.tunnels, conn)
	ownerLeft := conn == l.firstTunnel && !l.options.keep
	lastCollectorLeft := l.stopped && len(l.tunnels) == 0
	l.mu.Unlock()
	if ownerLeft || lastCollectorLeft {
		l.stopWorkload()
	}
}

// stopWorkload kills every process, and starts the grace period if no tunnel is open. The first call
// also closes the tunnels. Later calls leave them open, because those were opened to collect the files.
func (l *lingerTracker) stopWorkload() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.stopped {
		for conn := range l.tunnels {
			_ = conn.Close()
		}
	}
	killAllDescendants()
	l.stopped = true
	if len(l.tunnels) == 0 {
		l.exitTimer.Reset(l.options.grace)
	}
}
