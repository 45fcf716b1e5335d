//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"math"
	"path"
	"slices"

	"parallel-cc/internal/provider"
)

const (
	limitsRemedy = "run from a systemd login session on a host that delegates cgroup v2 controllers to users, " +
		"or use --provider docker"
	// applyLimitsRemedy is the hint for limits that seemed enforceable, but could not be applied.
	applyLimitsRemedy = "run without limits by passing --memory unlimited --cpus unlimited --pids unlimited; " +
		"to keep them, " + limitsRemedy
)

// cpuPeriod is the period of a CPU quota, in microseconds.
const cpuPeriod = 100_000

// limits holds the limits that are enforced on a sandbox. Zero means no limit.
type limits struct {
	Memory int64   `json:"memory,omitempty"`
	CPUs   float64 `json:"cpus,omitempty"`
	Pids   int64   `json:"pids,omitempty"`
}

func limitValues(l provider.Limits) limits {
	return limits{Memory: l.Memory.Value, CPUs: l.CPUs.Value, Pids: l.Pids.Value}
}

// cpuQuota returns the microseconds of CPU time that the sandbox may use in each cpuPeriod.
func (l limits) cpuQuota() int64 { return int64(math.Round(l.CPUs * cpuPeriod)) }

// limiter describes how the current user can have limits enforced, if at all.
type limiter struct {
	// controllers names the cgroup controllers that are available.
	controllers []string
	// parents are the cgroups in which the user may create a cgroup. If there are none, systemd makes a scope.
	parents []cgroup
}

func (l limiter) usesSystemd() bool { return len(l.controllers) > 0 && len(l.parents) == 0 }

func (l limiter) String() string {
	switch {
	case len(l.controllers) == 0:
		return "nothing"
	case l.usesSystemd():
		return "a systemd scope"
	}
	return "a cgroup"
}

// findLimiter prefers a systemd scope, because systemd does not expect others to create cgroups in its tree.
// The mounts are those of the sandbox; see findProgram.
func (p *Provider) findLimiter(mounts []provider.Mount) limiter {
	own := cgroupsOf("self")
	if len(own) != 1 || !own[0].isUnified() {
		return cgroupV1Limiter(own)
	}
	if systemd, ok := p.systemdLimiter(mounts); ok {
		return systemd
	}
	return cgroupV2Limiter(own[0])
}

// missingControllers returns the controllers that a sandbox's limits need, and that are not available.
func (l limiter) missingControllers() []string {
	return slices.DeleteFunc(limitControllers(), func(name string) bool { return slices.Contains(l.controllers, name) })
}

// enforceable returns the wanted limits, without the defaults that cannot be enforced.
// It fails if a required limit cannot be enforced.
func (l limiter) enforceable(wanted provider.Limits) (provider.Limits, error) {
	memory, memoryErr := enforceableLimit(l, memoryController, "memory", wanted.Memory)
	cpus, cpusErr := enforceableLimit(l, cpuController, "cpus", wanted.CPUs)
	pids, pidsErr := enforceableLimit(l, pidsController, "pids", wanted.Pids)
	return provider.Limits{Memory: memory, CPUs: cpus, Pids: pids}, errors.Join(memoryErr, cpusErr, pidsErr)
}

func enforceableLimit[T int64 | float64](
	l limiter, controller, setting string, wanted provider.Limit[T],
) (provider.Limit[T], error) {
	if wanted.Value == 0 || slices.Contains(l.controllers, controller) {
		return wanted, nil
	}
	if wanted.Required {
		return wanted, settingError(setting,
			"this limit cannot be enforced, because your user has no access to the "+controller+" cgroup controller",
			"run without --"+setting+"; to keep the limit, "+limitsRemedy)
	}
	return provider.Limit[T]{}, nil
}

// limitPlan says which limits a sandbox gets, and how they are enforced.
type limitPlan struct {
	applied provider.Limits
	// cgroups and scope are the values of record.Cgroups and record.Scope.
	cgroups []cgroup
	scope   bool
}

func (p *Provider) planLimits(spec provider.Spec) (limitPlan, error) {
	if spec.Limits == (provider.Limits{}) {
		return limitPlan{}, nil
	}
	limiter := p.findLimiter(spec.Mounts)
	p.options.Log.Debugf("limits are enforced by %s", limiter)
	applied, err := limiter.enforceable(spec.Limits)
	if err != nil {
		return limitPlan{}, err
	}
	plan := limitPlan{applied: applied}
	if limitValues(applied) == (limits{}) {
		return plan, nil
	}
	plan.scope = limiter.usesSystemd()
	for _, parent := range limiter.parents {
		dir := path.Join(parent.Dir, handleOf(spec.ID))
		plan.cgroups = append(plan.cgroups, cgroup{Dir: dir, Controller: parent.Controller})
	}
	return plan, nil
}
