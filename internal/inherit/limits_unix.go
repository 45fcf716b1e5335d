//go:build unix

package inherit

import (
	"math"
	"runtime"
	"syscall"

	"parallel-cc/internal/tunnel"
)

// readLimits returns the resource limits that this process was started with.
func readLimits() []tunnel.ResourceLimit {
	defer restoreOpenFilesLimit()()
	var limits []tunnel.ResourceLimit
	for resource, hostNumber := range hostResources() {
		var limit syscall.Rlimit
		if syscall.Getrlimit(hostNumber, &limit) != nil || isMacDefault(resource, limit) {
			continue
		}
		limits = append(limits,
			tunnel.ResourceLimit{Resource: resource, Soft: portableLimit(limit.Cur), Hard: portableLimit(limit.Max)})
	}
	return limits
}

// hostResources maps each resource that means the same on the host as in a sandbox to the host's number for it.
func hostResources() map[tunnel.Resource]int {
	resources := map[tunnel.Resource]int{
		tunnel.ResourceCPUTime:   syscall.RLIMIT_CPU,
		tunnel.ResourceFileSize:  syscall.RLIMIT_FSIZE,
		tunnel.ResourceStack:     syscall.RLIMIT_STACK,
		tunnel.ResourceCoreSize:  syscall.RLIMIT_CORE,
		tunnel.ResourceOpenFiles: syscall.RLIMIT_NOFILE,
	}
	if runtime.GOOS != "linux" {
		return resources
	}
	for resource := range tunnel.ResourceRealTimeCPUTime + 1 {
		resources[resource] = int(resource)
	}
	return resources
}

// isMacDefault recognises macOS's default of 256 open files, which is far less than programs for Linux expect.
func isMacDefault(resource tunnel.Resource, limit syscall.Rlimit) bool {
	return runtime.GOOS == "darwin" && resource == tunnel.ResourceOpenFiles && limit.Cur == 256
}

// portableLimit translates each system's value for no limit.
func portableLimit[T int64 | uint64](value T) uint64 {
	if uint64(value) >= math.MaxInt64 {
		return tunnel.Unlimited
	}
	return uint64(value)
}

// restoreOpenFilesLimit undoes the raise of that limit which Go makes at its start, until raise is called. Go has no
// function that returns the original limit, but Exec restores it before it tries to run a program, and this Exec fails.
func restoreOpenFilesLimit() (raise func()) {
	var raised syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &raised) != nil {
		return func() {}
	}
	_ = syscall.Exec("", []string{""}, nil)
	return func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &raised) }
}
