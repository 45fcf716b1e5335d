//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/provider"
)

// stop returns once no process of the sandbox is left, and its cgroups are removed.
// It kills the sandbox if that has not ended by itself within stopTimeout.
func (p *Provider) stop(ctx context.Context, id provider.ID, stopTimeout time.Duration) error {
	dir, err := p.dirOf(id)
	if err != nil {
		return err
	}
	bwrap := p.takeProcess(id)
	defer bwrap.release()
	return dir.stop(ctx, bwrap, stopTimeout)
}

// stop is Provider.stop. bwrap is nil unless this process created the sandbox.
func (d sandboxDir) stop(ctx context.Context, bwrap *process, stopTimeout time.Duration) error {
	startedHere := bwrap != nil && bwrap.isStarted()
	if startedHere {
		_ = bwrap.firstTunnel.Close()
	}
	killedPID, err := d.endInit(ctx, stopTimeout)
	if err != nil {
		return fmt.Errorf("stop the sandbox: %w", err)
	}

	// Init releases the lock before the kernel has ended the sandbox's other processes.
	if startedHere {
		select {
		case <-bwrap.exited:
		case <-ctx.Done():
		}
	}
	for killedPID > 0 && isExiting(killedPID) && ctx.Err() == nil {
		time.Sleep(pollInterval)
	}
	r, _ := d.loadRecord() // A record that cannot be read names no cgroup to remove.
	return errors.Join(removeCgroups(ctx, r.Cgroups), context.Cause(ctx))
}

// endInit waits until init has released the lock, and kills init once stopTimeout has passed.
// It returns the pid of init if it had to kill it, and 0 otherwise.
func (d sandboxDir) endInit(ctx context.Context, stopTimeout time.Duration) (killedPID int, err error) {
	began := time.Now()
	for d.isRunning() {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		if time.Since(began) >= stopTimeout {
			if pid, ok := d.initPID(); ok {
				d.killInit(pid)
				killedPID = pid
			}
		}
		time.Sleep(pollInterval)
	}
	return killedPID, nil
}

// killInit opens a handle to the process, and only then checks the lock. If the lock is still held,
// the handle refers to init, and not to another process that has reused the pid.
func (d sandboxDir) killInit(pid int) {
	initProcess, err := os.FindProcess(pid)
	if err != nil {
		return
	}
	if d.isRunning() {
		_ = initProcess.Kill() // It may have ended since the check.
	}
	_ = initProcess.Release()
}

// isExiting reports whether a process has begun to exit, and is not yet a zombie.
func isExiting(pid int) bool {
	const (
		// These fields of /proc/PID/stat are counted from the end of the command's name, which may contain spaces.
		stateField = 0
		flagsField = 6
		// pfExiting is the kernel's flag PF_EXITING.
		pfExiting = 4
	)
	stat := readText("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= flagsField {
		return false
	}
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	return fields[stateField] != "Z" && flags&pfExiting != 0
}
