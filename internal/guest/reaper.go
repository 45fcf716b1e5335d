//go:build linux

package main

import (
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// reaper collects every child of init, orphans included.
type reaper struct {
	// Held from a fork until its pid is watched, so that no exit is missed.
	sync.Mutex
	watched map[int]watcher
	// lastExit is when a child was last reaped, or else when init started.
	lastExit time.Time
}

type watcher struct {
	exit   chan unix.WaitStatus
	resume bool
}

func startReaper() *reaper {
	r := &reaper{watched: map[int]watcher{}, lastExit: time.Now()}
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGCHLD)
	r.reap()    // a shell that became init may have left a child
	go func() { // ends with the process
		for range changes {
			r.reap()
		}
	}()
	return r
}

// watch returns a channel for pid's exit status. With resume, the process is
// continued whenever it is stopped. The caller holds the lock.
func (r *reaper) watch(pid int, resume bool) <-chan unix.WaitStatus {
	w := watcher{make(chan unix.WaitStatus, 1), resume}
	r.watched[pid] = w
	return w.exit
}

// forget drops a watch, unless its pid has gone to another process since.
func (r *reaper) forget(pid int, exit <-chan unix.WaitStatus) {
	r.Lock()
	defer r.Unlock()
	if r.watched[pid].exit == exit {
		delete(r.watched, pid)
	}
}

// isKeeper reports whether pid is the keeper of a command.
func (r *reaper) isKeeper(pid int) bool {
	r.Lock()
	defer r.Unlock()
	return r.watched[pid].resume
}

func (r *reaper) lastExitTime() time.Time {
	r.Lock()
	defer r.Unlock()
	return r.lastExit
}

func (r *reaper) reap() {
	r.Lock()
	defer r.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WUNTRACED, nil)
		if err != nil || pid == 0 {
			return
		}
		r.lastExit = time.Now()
		switch w, ok := r.watched[pid]; {
		case ok && !status.Stopped():
			w.exit <- status
			delete(r.watched, pid)
		case ok && w.resume:
			_ = unix.Kill(pid, unix.SIGCONT)
		}
	}
}
