//go:build linux

package main

import (
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/tunnel"
)

// workerCountVariables returns the variables from which tools take their number of workers. Those of test runners
// that may be serial on purpose are left out, such as CTEST_PARALLEL_LEVEL and RUST_TEST_THREADS.
func workerCountVariables() []string {
	return []string{
		"GOMAXPROCS",
		"CARGO_BUILD_JOBS", "RAYON_NUM_THREADS",
		"CMAKE_BUILD_PARALLEL_LEVEL", "MESON_NUM_PROCESSES",
		"OMP_NUM_THREADS", // GNU nproc reads this one too.
		"PYTHON_CPU_COUNT", "PYTEST_XDIST_AUTO_NUM_WORKERS", "UV_CONCURRENT_BUILDS",
		"DOTNET_PROCESSOR_COUNT",
	}
}

// setWorkerCounts tells tools the sandbox's CPU limit, if it has one. Otherwise they count the machine's CPUs.
func setWorkerCounts(env *variables, group cgroup) {
	cpus := int(parseInt(env.get(tunnel.CPUsVariable)))
	// The cgroup has the current limit, which `sandbox update` may have changed.
	if limit := group.cpuLimit(); limit > 0 && group.holdsThisProcess() {
		cpus = int(math.Ceil(limit))
	}
	if cpus <= 0 {
		return
	}
	count := strconv.Itoa(min(cpus, runtime.NumCPU()))
	env.set(tunnel.CPUsVariable, count)
	for _, name := range workerCountVariables() {
		env.setDefault(name, count)
	}
}

// holdsThisProcess is false where the sandbox sees the host's cgroup instead of its own, as with the native provider.
func (c cgroup) holdsThisProcess() bool {
	members := strings.Fields(c.read("cgroup.procs", "cpu/cgroup.procs"))
	return slices.Contains(members, strconv.Itoa(os.Getpid()))
}
