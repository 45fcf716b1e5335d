package kube

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// appliedLimits returns the limits in a pod that the cluster has admitted, which need not be the wanted limits.
func (p *pod) appliedLimits(wanted provider.Limits) provider.Limits {
	limits := p.sandboxSpec().Resources.Limits
	memory := parseQuantity(limits.Memory)
	cpu := parseQuantity(limits.CPU)
	return provider.Limits{
		Memory: provider.Limit[int64]{Value: memory.Value(), Required: wanted.Memory.Required},
		CPUs:   provider.Limit[float64]{Value: float64(cpu.MilliValue()) / 1000, Required: wanted.CPUs.Required},
	}
}

// parseQuantity returns zero for a quantity that is not set.
func parseQuantity(text string) resource.Quantity {
	quantity, _ := resource.ParseQuantity(text)
	return quantity
}

// describeLimits lists the limits of the sandbox's container, in Kubernetes' own notation.
func (p *pod) describeLimits() string {
	const none = "unlimited"
	limits := p.sandboxSpec().Resources.Limits
	return fmt.Sprintf("memory %s, CPU %s, disk %s",
		cmp.Or(limits.Memory, none), cmp.Or(limits.CPU, none), cmp.Or(limits.Disk, none))
}

// checkLimits warns of each limit that the cluster lowers, and fails if it would not enforce a required limit.
// GKE Autopilot does both: it has minimums, and on a cluster without bursting it lowers each limit to the request.
func (f fittedPod) checkLimits(limits provider.Limits, log provider.Log) error {
	wanted := f.wanted.sandboxSpec().Resources.Limits
	admitted := f.admitted.sandboxSpec().Resources.Limits
	memory := admittedLimit{
		name:     "memory",
		flag:     "memory",
		request:  "memoryRequest",
		wanted:   wanted.Memory,
		admitted: admitted.Memory,
		required: limits.Memory.Required,
	}
	cpu := admittedLimit{
		name:     "CPU",
		flag:     "cpus",
		request:  "cpuRequest",
		wanted:   wanted.CPU,
		admitted: admitted.CPU,
		required: limits.CPUs.Required,
	}
	return errors.Join(memory.check(log), cpu.check(log))
}

// admittedLimit is one limit, as parallel-cc asked for it and as the cluster admitted it.
type admittedLimit struct {
	name, flag string
	// request is the key, below providers.kubernetes, that sets the request for the same resource.
	request          string
	wanted, admitted string
	required         bool
}

func (l admittedLimit) check(log provider.Log) error {
	admitted := parseQuantity(l.admitted)
	change := admitted.Cmp(parseQuantity(l.wanted))
	switch {
	case l.wanted == "" || change == 0:
		return nil
	case l.admitted != "" && change < 0:
		log.Warnf("the cluster lowers the pod's %s limit from %s to %s; to get more, raise providers.kubernetes.%s",
			l.name, l.wanted, l.admitted, l.request)
		return nil
	case l.required:
		message := fmt.Sprintf("the cluster would change the pod's %s limit from %s to %s",
			l.name, l.wanted, cmp.Or(l.admitted, "unlimited"))
		return remote.RefuseSetting(l.flag, message, "set --"+l.flag+" to the value that the cluster chose")
	}
	return nil
}
