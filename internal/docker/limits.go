package docker

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// fitLimits returns the limits that the engine will really enforce, and a warning about any default limit that it
// cannot. A required limit is never dropped or lowered, and causes an error instead.
func fitLimits(info engineInfo, limits provider.Limits) (fitted provider.Limits, warning string, err error) {
	var unenforced unenforcedLimits
	if !info.Enforces.Memory {
		dropLimit(&limits.Memory, "memory", &unenforced)
	}
	if !info.Enforces.CPU {
		dropLimit(&limits.CPUs, "CPU", &unenforced)
	}
	if !info.Enforces.Pids {
		dropLimit(&limits.Pids, "process", &unenforced)
	}
	if len(unenforced.required) > 0 {
		names := strings.Join(unenforced.required, " or ")
		return provider.Limits{}, "", hint.New(
			fmt.Sprintf("the container engine cannot enforce the %s limit that you set", names),
			"remove the limit, or "+enableLimitsHint(info))
	}
	if available := float64(info.CPUs); available > 0 && limits.CPUs.Value > available {
		if limits.CPUs.Required {
			message := fmt.Sprintf("the CPU limit is %g, but the container engine has only %d CPUs",
				limits.CPUs.Value, info.CPUs)
			return provider.Limits{}, "", hint.New(message, fmt.Sprintf("use --cpus %d or less", info.CPUs))
		}
		limits.CPUs.Value = available
	}
	switch {
	case len(unenforced.defaults) > 0:
		warning = fmt.Sprintf("the container engine cannot enforce the default limits (%s); see `parallel-cc doctor`",
			strings.Join(unenforced.defaults, ", "))
	case limits.Memory.Value > 0 && !info.Enforces.Swap:
		warning = "the container engine cannot limit swap, so the sandbox may use swap beyond its memory limit"
	}
	return limits, warning, nil
}

// unenforcedLimits names the limits that a sandbox asks for and the engine cannot enforce.
type unenforcedLimits struct{ required, defaults []string }

// dropLimit clears a limit, and records its name in unenforced if it was set.
func dropLimit[T int64 | float64](limit *provider.Limit[T], name string, unenforced *unenforcedLimits) {
	if limit.Value == 0 {
		return
	}
	limit.Value = 0
	if limit.Required {
		unenforced.required = append(unenforced.required, name)
	} else {
		unenforced.defaults = append(unenforced.defaults, name)
	}
}

// enableLimitsHint tells the user how to make the engine enforce resource limits.
func enableLimitsHint(info engineInfo) string {
	switch {
	case info.Rootless && !info.CgroupV2:
		return "switch to cgroup v2, which a rootless engine needs for limits: " +
			"boot with the kernel option systemd.unified_cgroup_hierarchy=1"
	case info.Rootless:
		return "run `sudo systemctl edit user@.service`, add `Delegate=cpu memory pids` under [Service], " +
			"and log in again"
	}
	return "boot the engine's machine with the kernel options cgroup_enable=memory swapaccount=1"
}

// resourcesFor translates the result of fitLimits into the engine's form.
func resourcesFor(info engineInfo, limits provider.Limits) container.Resources {
	resources := container.Resources{
		Memory:   limits.Memory.Value,
		NanoCPUs: int64(math.Round(limits.CPUs.Value * 1e9)),
	}
	if info.Enforces.Swap {
		// MemorySwap limits memory plus swap, so a value equal to Memory forbids swap.
		resources.MemorySwap = limits.Memory.Value
	}
	switch {
	case limits.Pids.Value > 0:
		resources.PidsLimit = new(limits.Pids.Value)
	case info.Enforces.Pids:
		// The absence of a limit must be explicit, because Podman has a default limit of its own.
		resources.PidsLimit = new(int64(-1))
	}
	return resources
}

// shmSizeFor returns the size of /dev/shm, whose files count toward the memory limit. Without a limit, it is what Linux
// gives a machine: half of its memory.
func shmSizeFor(info engineInfo, spec provider.Spec) int64 {
	return cmp.Or(spec.ShmSize, spec.Limits.Memory.Value, info.Memory/2)
}

// limitsOf returns a Usage in which only the container's limits are set.
func limitsOf(config *container.HostConfig) provider.Usage {
	if config == nil {
		return provider.Usage{}
	}
	usage := provider.Usage{MemoryLimit: config.Memory, CPULimit: float64(config.NanoCPUs) / 1e9}
	// Podman stores the CPU limit as a quota and a period.
	if config.CPUQuota > 0 && config.CPUPeriod > 0 {
		usage.CPULimit = float64(config.CPUQuota) / float64(config.CPUPeriod)
	}
	if config.PidsLimit != nil {
		usage.PidsLimit = max(0, *config.PidsLimit)
	}
	return usage
}
