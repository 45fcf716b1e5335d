//go:build linux

package main

import (
	"os"
	"os/signal"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// reaper collects the exit status of every child of init, including adopted orphans.
type reaper struct {
	// Holding the lock suspends reaping. It is held from a fork until the new
	// pid is watched, so that no exit is missed.
	sync.Mutex
	watched map[int]watchedChild
	// lastExit is when a child last ended or stopped, or else when init started.
	lastExit time.Time
}

type watchedChild struct {
	exit   chan unix.WaitStatus
	isShim bool
}

// startReaper reaps this process's children until it exits.
func startReaper() *reaper {
	r := &reaper{watched: map[int]watchedChild{}, lastExit: time.Now()}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGCHLD)
	r.reap() // A shell that replaced itself with init may have left a child.
	go func() {
		for range signals {
			r.reap()
		}
	}()
	return r
}

// watch returns a channel that receives the exit status of pid. The caller must hold the lock.
func (r *reaper) watch(pid int) <-chan unix.WaitStatus {
	exit := make(chan unix.WaitStatus, 1)
	r.watched[pid] = watchedChild{exit: exit}
	return exit
}

// watchShim is like watch, and also continues the shim whenever the workload stops it.
func (r *reaper) watchShim(pid int) <-chan unix.WaitStatus {
	exit := make(chan unix.WaitStatus, 1)
	r.watched[pid] = watchedChild{exit: exit, isShim: true}
	return exit
}

// unwatch cancels the watch that returned exit. It does nothing if a new process has reused the pid.
func (r *reaper) unwatch(pid int, exit <-chan unix.WaitStatus) {
	r.Lock()
	defer r.Unlock()
	if r.watched[pid].exit == exit {
		delete(r.watched, pid)
	}
}

// isShim reports whether pid is the shim of a command.
func (r *reaper) isShim(pid int) bool {
	r.Lock()
	defer r.Unlock()
	return r.watched[pid].isShim
}

func (r *reaper) lastExitTime() time.Time {
	r.Lock()
	defer r.Unlock()
	return r.lastExit
}

// reap handles every child that has ended or stopped.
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
		child, isWatched := r.watched[pid]
		switch {
		case isWatched && !status.Stopped():
			child.exit <- status
			delete(r.watched, pid)
		case child.isShim:
			_ = unix.Kill(pid, unix.SIGCONT)
		}
	}
}
