//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// limitVerb sets resource limits, and then replaces itself with a command.
//
// Go cannot run code between fork and exec, so a shim usually sets the limits on itself, for the command to inherit.
// This verb costs a second start of the Go runtime, and is used only for limits under which the shim could not work.
const limitVerb = "limit"

// forkExecWithLimits is syscall.ForkExec for a command that has resource limits of its own.
func forkExecWithLimits(
	program string, args []string, attr *syscall.ProcAttr, limits []tunnel.ResourceLimit,
) (int, error) {
	wouldBreakShim := func(limit tunnel.ResourceLimit) bool { return isTooTightForShim(limit, len(attr.Files)) }
	if !slices.ContainsFunc(limits, wouldBreakShim) {
		applyLimits(limits)
		return syscall.ForkExec(program, args, attr)
	}
	// The usual reasons for a failure are found here, because the verb cannot report one to the host.
	if err := unix.Access(program, unix.X_OK); err != nil {
		return 0, err
	}
	guest, err := os.Executable()
	if err != nil {
		return 0, err
	}
	encoded, _ := json.Marshal(limits) // Numbers cannot fail to be encoded.
	return syscall.ForkExec(guest, slices.Concat([]string{guest, limitVerb, string(encoded), program}, args), attr)
}

func isTooTightForShim(limit tunnel.ResourceLimit, descriptors int) bool {
	switch limit.Resource {
	case tunnel.ResourceAddressSpace, tunnel.ResourceData:
		return limit.Soft != tunnel.Unlimited // The Go runtime reserves a great deal of memory that it never uses.
	case tunnel.ResourceOpenFiles:
		// ForkExec may first move each descriptor to a number above all of them.
		const shimsOwn = 32
		return limit.Soft < uint64(shimsOwn+2*descriptors)
	default:
		return false
	}
}

// applyLimits sets this process's limits, as far as its hard limits allow.
func applyLimits(limits []tunnel.ResourceLimit) {
	for _, limit := range limits {
		var current syscall.Rlimit
		if syscall.Getrlimit(int(limit.Resource), &current) != nil {
			continue
		}
		hard := min(limit.Hard, current.Max)
		// This cannot fail on Linux. A runtime with its own kernel may not support every limit.
		_ = syscall.Setrlimit(int(limit.Resource), &syscall.Rlimit{Cur: min(limit.Soft, hard), Max: hard})
	}
}

// runLimited replaces this process with a program. If that fails, it exits with the code that a shell would.
func runLimited(encodedLimits, program string, args []string) error {
	const exitNotExecutable, exitNotFound = 126, 127
	var limits []tunnel.ResourceLimit
	if err := json.Unmarshal([]byte(encodedLimits), &limits); err != nil {
		return errUsage
	}
	// Everything is allocated first, because the limits may leave this process no memory.
	direct := prepareExec(program, args)
	withShell := prepareExec("/bin/sh", append([]string{"sh", program}, args[1:]...))
	mayBeScript := isScript(program)
	applyLimits(limits)
	err := direct()
	if errors.Is(err, syscall.ENOEXEC) && mayBeScript {
		err = withShell()
	}
	failure := asFailure(explainExecError(program, err))
	fmt.Fprintln(os.Stderr, failure.Message)
	if failure.Reason == tunnel.NotFound {
		os.Exit(exitNotFound)
	}
	os.Exit(exitNotExecutable)
	return nil
}

// prepareExec returns a function that is like syscall.Exec with this process's environment, but allocates nothing.
func prepareExec(program string, args []string) func() error {
	// The strings came from the kernel, so none contains a NUL.
	path, _ := syscall.BytePtrFromString(program)
	argv, _ := syscall.SlicePtrFromStrings(args)
	envp, _ := syscall.SlicePtrFromStrings(os.Environ())
	return func() error {
		//nolint:gosec // The kernel takes pointers.
		_, _, errno := syscall.RawSyscall(syscall.SYS_EXECVE,
			uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(&envp[0])))
		return errno
	}
}
