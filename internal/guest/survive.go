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

// survive guards this process against its workload, which runs as the same
// user and under the same limits, and makes it the parent of its orphans.
func survive(spareThreads int) error {
	// Caught and dropped, because children would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1))
	reserveThreads(spareThreads)
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing: %w", err)
	}
	// gVisor lacks this. Orphans then go to init, and die only with the sandbox.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return nil
}

// reserveThreads leaves n idle threads with the runtime, which aborts if it
// needs a new one while the process limit is full.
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
