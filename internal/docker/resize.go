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

// Resize implements provider.Resizer.
func (p *Provider) Resize(ctx context.Context, id provider.ID, limits provider.Limits, disk int64) error {
	if disk != 0 {
		return &provider.SettingError{Setting: "disk", Err: hint.New(
			"this engine cannot put a disk quota on a container that exists, nor on its mounts", "leave it out; nothing was changed")}
	}
	if (limits.Memory.Required && limits.Memory.Value == 0) || (limits.CPUs.Required && limits.CPUs.Value == 0) {
		return hint.New("the engine cannot lift a memory or CPU limit, only change it", "give a large value")
	}
	e, err := p.reach(ctx, id)
	if err != nil {
		return err
	}
	b := blueprint{}
	if b.traits, err = e.traits(ctx); err != nil {
		return err
	}
	if b.limits, _, err = b.traits.fit(limits); err != nil {
		return err
	}
	if err := e.update(ctx, id, b.resourceChange()); err != nil {
		return err
	}
	return e.verifyLimits(ctx, id, b.limits)
}

// resourceChange is the body of an update, in which zero means no change.
func (b blueprint) resourceChange() container.Resources {
	change := b.resources()
	if !b.limits.Pids.Required {
		change.PidsLimit = nil
	}
	// Podman ignores NanoCPUs in an update. Docker refuses a quota for a container that has NanoCPUs.
	if b.traits.podman && change.NanoCPUs != 0 {
		change.NanoCPUs = 0
		change.CPUPeriod = cpuPeriod
		change.CPUQuota = int64(math.Round(b.limits.CPUs.Value * cpuPeriod))
	}
	return change
}

func (e *engine) update(ctx context.Context, id provider.ID, change container.Resources) error {
	_, err := ask(ctx, e, func(ctx context.Context) (container.UpdateResponse, error) {
		return e.ContainerUpdate(ctx, containerName(id), container.UpdateConfig{Resources: change})
	})
	switch {
	case err == nil || hint.Of(err) != "":
		return err
	case e.podman && cerrdefs.IsNotFound(err):
		return hint.New("this Podman cannot change a container's limits", "upgrade it, or start a new sandbox")
	}
	return hint.With(fmt.Errorf("change the limits: %w", err), "a memory limit cannot be below what the sandbox uses; see `parallel-cc sandbox status`")
}

// verifyLimits reads the limits back, because engines report success for a field that they ignore.
func (e *engine) verifyLimits(ctx context.Context, id provider.ID, want provider.Limits) error {
	found, err := e.inspect(ctx, id)
	if err != nil {
		return fmt.Errorf("check the new limits: %w", err)
	}
	got := limitsOf(found.HostConfig)
	var wrong []string
	if want.Memory.Required && got.MemoryLimit != want.Memory.Value {
		wrong = append(wrong, fmt.Sprintf("the memory limit is %s, not %s",
			units.BytesSize(float64(got.MemoryLimit)), units.BytesSize(float64(want.Memory.Value))))
	}
	if want.CPUs.Required && math.Abs(got.CPULimit-want.CPUs.Value) > 1.0/cpuPeriod {
		wrong = append(wrong, fmt.Sprintf("the CPU limit is %g, not %g", got.CPULimit, want.CPUs.Value))
	}
	if want.Pids.Required && got.PidsLimit != want.Pids.Value {
		wrong = append(wrong, fmt.Sprintf("the process limit is %s, not %s", describePids(got.PidsLimit), describePids(want.Pids.Value)))
	}
	if len(wrong) == 0 {
		return nil
	}
	return hint.New("the engine accepted the change, but "+strings.Join(wrong, ", and "), "start a new sandbox with those limits")
}

func describePids(limit int64) string {
	if limit == 0 {
		return "none"
	}
	return strconv.FormatInt(limit, 10)
}
