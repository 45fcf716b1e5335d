package doctor

import (
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

const (
	ownershipRemedy = "if the container engine is rootless, run parallel-cc as the user who runs the engine; " +
		"otherwise check the engine's file sharing settings"
	engineRemedy = "the provider accepted this setting but did not apply it; upgrade the container engine, " +
		"or check its runtime and configuration"
)

// evidence is what a canary has shown.
type evidence struct {
	// applied is what the provider claims to have applied, and inside is what the guest has found.
	applied provider.Applied
	inside  tunnel.Confinement
	// network is the network mode that the canary asked for.
	network string
	// sandboxFile was created by the sandbox, and hostFile by this process. Both are as the host sees them, and are nil
	// unless the checkout was mounted.
	sandboxFile, hostFile os.FileInfo
	// serviceChecks holds the checks of the proxy, the broker and the agent.
	serviceChecks []provider.Check
	// cleanupChecks holds a warning for each canary that could not be removed.
	cleanupChecks []provider.Check
}

func (e evidence) isMounted() bool { return e.sandboxFile != nil }

// checks compares what the canary has shown with what was asked for.
func (e evidence) checks(spec provider.Spec) []provider.Check {
	if e.applied.VirtualMachine {
		const detail = "a test sandbox started as a virtual machine; the service enforces its limits and network rules"
		return []provider.Check{passed("canary", detail), e.checkFiles(spec.User)}
	}
	// A runtime that the user names, such as gVisor, may have a kernel of its own. The host's limits and filters cannot
	// be seen from inside such a kernel.
	ownKernel := spec.Runtime != ""
	return []provider.Check{
		e.checkLimits(ownKernel), checkPrivileges(e.inside, ownKernel), e.checkNetwork(), e.checkFiles(spec.User),
	}
}

// limits holds a sandbox's resource limits. Zero means no limit.
type limits struct {
	memory int64
	cpus   float64
	pids   int64
}

func (l limits) String() string {
	return fmt.Sprintf("memory %s, CPUs %s, processes %s",
		limitText(l.memory, units.BytesSize(float64(l.memory))),
		limitText(l.cpus, fmt.Sprint(l.cpus)),
		limitText(l.pids, fmt.Sprint(l.pids)))
}

func limitText[T int64 | float64](limit T, text string) string {
	if limit == 0 {
		return "unlimited"
	}
	return text
}

// areMetBy reports whether actual has each limit that is set, allowing for the kernel's rounding.
func (l limits) areMetBy(actual limits) bool {
	const (
		largestPage = 64 << 10
		cpuMargin   = 0.001
	)
	matches := func(want, got, margin float64) bool { return want == 0 || math.Abs(want-got) <= margin }
	return matches(float64(l.memory), float64(actual.memory), largestPage) &&
		matches(l.cpus, actual.cpus, cpuMargin) &&
		matches(float64(l.pids), float64(actual.pids), 0)
}

func (e evidence) checkLimits(ownKernel bool) provider.Check {
	const name = "canary limits"
	applied := e.applied.Limits
	want := limits{memory: applied.Memory.Value, cpus: applied.CPUs.Value, pids: applied.Pids.Value}
	got := limits{memory: e.inside.Memory, cpus: e.inside.CPUs, pids: e.inside.Pids}
	switch {
	case want == limits{}:
		return info(name, "the test sandbox has no resource limits")
	case want.areMetBy(got):
		return passed(name, want.String())
	case ownKernel:
		return info(name, "unknown: this runtime hides the limits from the sandbox")
	}
	return failure(name, fmt.Sprintf("requested %s; the test sandbox has %s", want, got), engineRemedy)
}

func (e evidence) checkNetwork() provider.Check {
	const name = "canary network"
	switch {
	case e.applied.NetworkVerified:
		return passed(name, "a network policy blocks the test sandbox's connections")
	case e.network == provider.NetworkBridge:
		return info(name, "the network is open, because it is set to bridge")
	case len(e.inside.Interfaces) > 0:
		detail := "the test sandbox should have no network, but has these interfaces: "
		return failure(name, detail+strings.Join(e.inside.Interfaces, ", "), engineRemedy)
	}
	return passed(name, "the test sandbox has no network except loopback")
}

// checkFiles reports on a canary that had the default user, even if the user has configured another.
func (e evidence) checkFiles(configuredUser string) provider.Check {
	const name = "canary files"
	if !e.isMounted() {
		return info(name, "the provider cannot mount the host's files, so checkouts are copied")
	}
	if !fsutil.SameOwner(e.sandboxFile, e.hostFile) {
		return failure(name, "a file written in the test sandbox belongs to another user on the host", ownershipRemedy)
	}
	const detail = "files written in a sandbox belong to you on the host"
	if configuredUser != "" {
		return passed(name, detail+", if it has the default user; the configured user is "+configuredUser)
	}
	return passed(name, detail)
}
