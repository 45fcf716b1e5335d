//go:build linux

package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// hardenProcess protects this process from the workload, which runs as the same user and
// under the same limits. It also makes this process the parent of its orphaned descendants.
func hardenProcess(spareThreads int) error {
	// Signals are caught and dropped instead of ignored, because children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), disruptiveSignals()...)
	reserveThreads(spareThreads)
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("protect the helper process from tracing: %w", err)
	}
	// gVisor does not support subreapers. There, orphans go to init, and end only with the sandbox.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return nil
}

// reserveThreads makes the Go runtime create n threads, which then stay idle. The
// runtime aborts if it needs a new thread while the sandbox is at its process limit.
func reserveThreads(n int) {
	var locked, released sync.WaitGroup
	locked.Add(n)
	for range n {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
