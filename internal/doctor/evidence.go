package doctor

import (
	"fmt"
	"math"
	"strings"

	"github.com/docker/go-units"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

const (
	ownershipRemedy = "run parallel-cc as the user who owns the rootless engine, or check how the engine shares files"
	engineRemedy    = "the engine accepted a setting and did not apply it; upgrade it, or check its runtime and configuration"
	// rootCapabilities is CHOWN, DAC_OVERRIDE, FOWNER, SETGID and SETUID.
	rootCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<6 | 1<<7
)

// checks compares what the sandbox showed with what was asked of it.
func (e evidence) checks(spec provider.Spec) []provider.Check {
	if e.applied.VirtualMachine {
		return []provider.Check{{Name: "canary", Status: provider.OK, Detail: "a virtual machine started, whose limits and network are the service's to enforce"}, e.files()}
	}
	return []provider.Check{
		e.limits(spec.Runtime != ""),
		e.privileges(spec.Runtime != ""),
		e.reach(),
		e.files(),
	}
}

func (e evidence) reach() provider.Check {
	const name = "canary network"
	switch {
	case e.applied.NetworkVerified:
		return provider.Check{Name: name, Status: provider.OK, Detail: "closed by a policy, which was seen to hold"}
	case e.network == provider.NetworkBridge:
		return provider.Check{Name: name, Status: provider.Info, Detail: "open, as you have chosen"}
	}
	return verdict(name, len(e.inside.Interfaces) == 0, "loopback only", "it has "+strings.Join(e.inside.Interfaces, ", "), engineRemedy)
}

func (e evidence) files() provider.Check {
	const name = "canary files"
	if e.file == nil {
		return provider.Check{Name: name, Status: provider.Info, Detail: "the engine cannot see this machine's files, so checkouts are copied"}
	}
	return verdict(name, fsutil.SameOwner(e.file, e.mine), "a file written inside is yours", "a file written inside belongs to another user", ownershipRemedy)
}

func verdict(name string, holds bool, good, bad, remedy string) provider.Check {
	if holds {
		return provider.Check{Name: name, Status: provider.OK, Detail: good}
	}
	return provider.Check{Name: name, Status: provider.Fail, Detail: bad, Remedy: remedy}
}

// limits allows for a runtime with a kernel of its own, which hides the cgroup.
func (e evidence) limits(ownKernel bool) provider.Check {
	const name = "canary limits"
	want, got := e.applied.Limits, e.inside
	describe := func(memory int64, cpus float64, pids int64) string {
		return fmt.Sprintf("memory %s, CPUs %g, processes %d", units.BytesSize(float64(memory)), cpus, pids)
	}
	near := func(want, got, margin float64) bool { return want == 0 || math.Abs(want-got) <= margin }
	const largestPage = 64 << 10
	holds := near(float64(want.Memory.Value), float64(got.Memory), largestPage) &&
		near(want.CPUs.Value, got.CPUs, 0.001) && near(float64(want.Pids.Value), float64(got.Pids), 0)
	wanted := describe(want.Memory.Value, want.CPUs.Value, want.Pids.Value)
	switch {
	case want.Memory.Value == 0 && want.CPUs.Value == 0 && want.Pids.Value == 0:
		return provider.Check{Name: name, Status: provider.Info, Detail: "none is set"}
	case !holds && ownKernel:
		return provider.Check{Name: name, Status: provider.Info, Detail: "they cannot be seen from inside this runtime"}
	}
	return verdict(name, holds, wanted, "asked for "+wanted+"; got "+describe(got.Memory, got.CPUs, got.Pids), engineRemedy)
}

func (e evidence) privileges(ownKernel bool) provider.Check {
	allowed, detail := uint64(0), "no capabilities, no new privileges"
	if e.inside.UID == 0 && e.inside.Capabilities != 0 {
		allowed, detail = rootCapabilities, "five capabilities for root, no new privileges"
	}
	check := verdict("canary privileges", e.inside.Capabilities&^allowed == 0 && (e.inside.NoNewPrivileges || ownKernel), detail,
		fmt.Sprintf("capabilities %#x, no-new-privileges %t", e.inside.Capabilities, e.inside.NoNewPrivileges), engineRemedy)
	switch {
	case check.Status != provider.OK || ownKernel:
	case e.inside.Seccomp:
		check.Detail += ", seccomp"
	default:
		check.Status, check.Detail = provider.Warn, check.Detail+", but no seccomp filter"
		check.Remedy = "remove seccomp-profile from the engine's daemon.json"
	}
	return check
}
