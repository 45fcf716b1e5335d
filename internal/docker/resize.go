package docker

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/go-units"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// cpuPeriod is the kernel's default scheduling period, in microseconds.
const cpuPeriod = 100_000

// resizer implements provider.Resizer.
type resizer struct{ connector *connector }

// Resize changes the limits of a sandbox's container, and checks that the engine has applied them.
func (r resizer) Resize(ctx context.Context, id provider.ID, limits provider.Limits, disk int64) error {
	if err := checkResizable(limits, disk); err != nil {
		return err
	}
	e, err := r.connector.connectFor(ctx, id)
	if err != nil {
		return err
	}
	info, err := e.info(ctx)
	if err != nil {
		return err
	}
	limits, _, err = fitLimits(info, limits)
	if err != nil {
		return err
	}
	if err := updateResources(ctx, e.api, id, resourceChange(info, limits)); err != nil {
		return err
	}
	// The limits are read back, because engines report success for a field that they ignore.
	found, err := e.containers.inspect(ctx, id)
	if err != nil {
		return fmt.Errorf("check the new limits: %w", err)
	}
	return compareLimits(limitsOf(found.HostConfig), limits)
}

// checkResizable refuses the changes that no engine can make.
func checkResizable(limits provider.Limits, disk int64) error {
	if disk != 0 {
		err := hint.New("a disk quota is not supported by the docker provider, so no limit was changed",
			"leave out --disk")
		return &provider.SettingError{Setting: "disk", Err: err}
	}
	if (limits.Memory.Required && limits.Memory.Value == 0) || (limits.CPUs.Required && limits.CPUs.Value == 0) {
		return hint.New("the container engine can change a memory or CPU limit, but cannot remove it",
			"set a high limit instead")
	}
	return nil
}

// resourceChange returns the body of an update request, in which a zero value means no change.
func resourceChange(info engineInfo, limits provider.Limits) container.Resources {
	change := resourcesFor(info, limits)
	if !limits.Pids.Required {
		change.PidsLimit = nil
	}
	// Podman ignores NanoCPUs in an update. Docker refuses a quota for a container that has NanoCPUs.
	if info.Podman && change.NanoCPUs != 0 {
		change.NanoCPUs = 0
		change.CPUPeriod = cpuPeriod
		change.CPUQuota = int64(math.Round(limits.CPUs.Value * cpuPeriod))
	}
	return change
}

func updateResources(ctx context.Context, api *apiClient, id provider.ID, change container.Resources) error {
	err := api.call(ctx, func(ctx context.Context) error {
		_, err := api.sdk.ContainerUpdate(ctx, containerName(id), container.UpdateConfig{Resources: change})
		return err
	})
	switch {
	case err == nil || hint.Of(err) != "":
		return err
	case api.podman && cerrdefs.IsNotFound(err):
		return hint.New("this version of Podman cannot change a container's limits",
			"upgrade Podman, or start a new sandbox with the new limits")
	}
	return hint.With(fmt.Errorf("change the limits: %w", err),
		"a memory limit cannot be lower than the current use, which `parallel-cc sandbox status "+id.Short()+"` shows")
}

// compareLimits returns an error that names each required limit that the container does not have.
func compareLimits(got provider.Usage, want provider.Limits) error {
	var wrong []string
	if want.Memory.Required && got.MemoryLimit != want.Memory.Value {
		wrong = append(wrong, fmt.Sprintf("the memory limit is %s, not %s",
			units.BytesSize(float64(got.MemoryLimit)), units.BytesSize(float64(want.Memory.Value))))
	}
	if want.CPUs.Required && math.Abs(got.CPULimit-want.CPUs.Value) > 1.0/cpuPeriod {
		wrong = append(wrong, fmt.Sprintf("the CPU limit is %g, not %g", got.CPULimit, want.CPUs.Value))
	}
	if want.Pids.Required && got.PidsLimit != want.Pids.Value {
		wrong = append(wrong, fmt.Sprintf("the process limit is %s, not %s",
			describePids(got.PidsLimit), describePids(want.Pids.Value)))
	}
	if len(wrong) == 0 {
		return nil
	}
	return hint.New("the container engine accepted the change, but "+strings.Join(wrong, ", and "),
		"start a new sandbox with those limits")
}

func describePids(limit int64) string {
	if limit == 0 {
		return "none"
	}
	return strconv.FormatInt(limit, 10)
}
