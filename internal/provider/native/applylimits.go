//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/hint"
)

// startWithLimits creates the record's cgroups, and starts bubblewrap. The caller must then call finishLimits.
//
// To move a process into a cgroup, the kernel takes a global lock for which it waits 5 to 25 ms. Under cgroup v1, a
// thread that moves only itself needs no such lock. So there, a thread enters the cgroups and starts bubblewrap.
func startWithLimits(command *exec.Cmd, r record) error {
	for _, group := range r.Cgroups {
		if err := group.create(r.Limits); err != nil {
			return limitsError(err)
		}
	}
	start := func() error {
		if err := command.Start(); err != nil {
			return fmt.Errorf("start the sandbox: %w", err)
		}
		return nil
	}
	if len(r.Cgroups) == 0 || slices.ContainsFunc(r.Cgroups, cgroup.isUnified) {
		return start()
	}
	return onDisposableThread(func() error {
		for _, group := range r.Cgroups {
			const thisThread = "0"
			if err := os.WriteFile(path.Join(group.Dir, "tasks"), []byte(thisThread), 0); err != nil {
				return limitsError(err)
			}
		}
		return start()
	})
}

// onDisposableThread calls work on a thread that ends afterwards, and from which Go creates no other thread.
func onDisposableThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // Go ends a thread that is still locked when its goroutine returns.
		if unix.Gettid() != os.Getpid() {
			result <- work()
			return
		}
		// Go never ends the main thread. While that thread is locked here, the next goroutine gets another one.
		defer runtime.UnlockOSThread()
		result <- onDisposableThread(work)
	}()
	return <-result
}

// finishLimits returns once bubblewrap is under the record's limits, with the cgroups that enforce them.
// Bubblewrap must not yet have started another process. unit is the name of the scope, if r has one.
func finishLimits(ctx context.Context, r record, bwrap *process, unit string) ([]cgroup, error) {
	if r.Scope {
		return awaitScope(ctx, bwrap, unit)
	}
	for _, group := range r.Cgroups {
		if !group.isUnified() {
			continue
		}
		if err := os.WriteFile(path.Join(group.Dir, "cgroup.procs"), []byte(strconv.Itoa(bwrap.pid)), 0); err != nil {
			return nil, limitsError(err)
		}
	}
	return r.Cgroups, nil
}

func limitsError(err error) error {
	return hint.With(fmt.Errorf("set the sandbox's limits: %w", err), applyLimitsRemedy)
}
