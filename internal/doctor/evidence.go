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
	ownershipRemedy = "run parallel-cc as the user who owns the rootless engine, or check how the engine shares files"
	engineRemedy    = "the engine accepted a setting and did not apply it; upgrade it, " +
		"or check its runtime and configuration"

	// rootCapabilities is the mask of CHOWN, DAC_OVERRIDE, FOWNER, SETGID and SETUID, which a sandbox's root may have.
	rootCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<6 | 1<<7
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
}

func (e evidence) isMounted() bool { return e.sandboxFile != nil }

// checks compares what the canary has shown with what was asked for.
func (e evidence) checks(spec provider.Spec) []provider.Check {
	if e.applied.VirtualMachine {
		const detail = "a virtual machine started, whose limits and network are the service's to enforce"
		return []provider.Check{passed("canary", detail), e.checkFiles()}
	}
	// A runtime that the user names, such as gVisor, may have a kernel of its own. The host's limits and filters cannot
	// be seen from inside such a kernel.
	ownKernel := spec.Runtime != ""
	return []provider.Check{e.checkLimits(ownKernel), e.checkPrivileges(ownKernel), e.checkNetwork(), e.checkFiles()}
}

// limits holds a sandbox's resource limits. Zero means no limit.
type limits struct {
	memory int64
	cpus   float64
	pids   int64
}

func (l limits) String() string {
	return fmt.Sprintf("memory %s, CPUs %g, processes %d", units.BytesSize(float64(l.memory)), l.cpus, l.pids)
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
		return info(name, "none is set")
	case want.areMetBy(got):
		return passed(name, want.String())
	case ownKernel:
		return info(name, "they cannot be seen from inside this runtime")
	}
	return failure(name, fmt.Sprintf("asked for %s; got %s", want, got), engineRemedy)
}

func (e evidence) checkPrivileges(ownKernel bool) provider.Check {
	const name = "canary privileges"
	inside := e.inside
	var allowed uint64
	detail := "no capabilities, no new privileges"
	if inside.UID == 0 && inside.Capabilities != 0 {
		allowed = rootCapabilities
		detail = "five capabilities for root, no new privileges"
	}
	hasExtraCapabilities := inside.Capabilities&^allowed != 0
	mayGainPrivileges := !inside.NoNewPrivileges && !ownKernel
	switch {
	case hasExtraCapabilities || mayGainPrivileges:
		found := fmt.Sprintf("capabilities %#x, no-new-privileges %t", inside.Capabilities, inside.NoNewPrivileges)
		return failure(name, found, engineRemedy)
	case ownKernel:
		return passed(name, detail)
	case inside.Seccomp:
		return passed(name, detail+", seccomp")
	}
	return warning(name, detail+", but no seccomp filter", "remove seccomp-profile from the engine's daemon.json")
}

func (e evidence) checkNetwork() provider.Check {
	const name = "canary network"
	switch {
	case e.applied.NetworkVerified:
		return passed(name, "closed by a policy, which was seen to hold")
	case e.network == provider.NetworkBridge:
		return info(name, "open, as you have chosen")
	case len(e.inside.Interfaces) > 0:
		return failure(name, "it has "+strings.Join(e.inside.Interfaces, ", "), engineRemedy)
	}
	return passed(name, "loopback only")
}

func (e evidence) checkFiles() provider.Check {
	const name = "canary files"
	if !e.isMounted() {
		return info(name, "the engine cannot see this machine's files, so checkouts are copied")
	}
	if !fsutil.SameOwner(e.sandboxFile, e.hostFile) {
		return failure(name, "a file written inside belongs to another user", ownershipRemedy)
	}
	return passed(name, "a file written inside is yours")
}
