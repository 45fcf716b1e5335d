package docker

import (
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// fit returns the limits that this engine will really enforce, and a warning
// about the defaults that it will not. A limit that the user set is never dropped.
func (t traits) fit(limits provider.Limits) (fitted provider.Limits, warning string, err error) {
	var dropped, refused []string
	drop(&limits.Memory, t.enforces.memory, "memory", &dropped, &refused)
	drop(&limits.CPUs, t.enforces.cpu, "CPU", &dropped, &refused)
	drop(&limits.Pids, t.enforces.pids, "process", &dropped, &refused)
	if len(refused) > 0 {
		return limits, "", hint.New(
			fmt.Sprintf("this engine cannot enforce the %s limit that you set", strings.Join(refused, " or ")),
			"leave it out, or "+t.limitsRemedy())
	}
	if available := float64(t.cpus); available > 0 && limits.CPUs.Value > available {
		if limits.CPUs.Required {
			return limits, "", hint.New(
				fmt.Sprintf("%g CPUs were asked for, and the engine has %d", limits.CPUs.Value, t.cpus),
				fmt.Sprintf("use --cpus %d or less", t.cpus))
		}
		limits.CPUs.Value = available
	}
	switch {
	case len(dropped) > 0:
		warning = fmt.Sprintf("this engine cannot enforce the default limits (%s); see `parallel-cc doctor`", strings.Join(dropped, ", "))
	case limits.Memory.Value > 0 && !t.enforces.swap:
		warning = "this engine cannot limit swap, so the sandbox may use it beyond its memory limit"
	}
	return limits, warning, nil
}

func drop[T int64 | float64](limit *provider.Limit[T], enforced bool, name string, dropped, refused *[]string) {
	switch {
	case enforced || limit.Value == 0:
	case limit.Required:
		*refused = append(*refused, name)
	default:
		limit.Value = 0
		*dropped = append(*dropped, name)
	}
}

func (t traits) limitsRemedy() string {
	switch {
	case t.rootless && !t.cgroupV2:
		return "boot with systemd.unified_cgroup_hierarchy=1, since a rootless engine needs cgroup v2 for limits"
	case t.rootless:
		return "run `sudo systemctl edit user@.service`, add `Delegate=cpu memory pids` under [Service], and log in again"
	}
	return "boot the engine's machine with cgroup_enable=memory swapaccount=1"
}
