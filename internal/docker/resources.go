package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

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
	resources := b.resources() // in which zero is no change
	if !limits.Pids.Required {
		resources.PidsLimit = nil
	}
	_, err = ask(ctx, e, func(ctx context.Context) (container.UpdateResponse, error) {
		return e.ContainerUpdate(ctx, containerName(id), container.UpdateConfig{Resources: resources})
	})
	switch {
	case err == nil || hint.Of(err) != "":
		return err
	case e.podman && cerrdefs.IsNotFound(err):
		return hint.New("this Podman cannot change a container's limits", "upgrade it, or start a new sandbox")
	}
	return hint.With(fmt.Errorf("change the limits: %w", err), "a memory limit cannot be below what the sandbox uses; see `parallel-cc sandbox status`")
}

// Measure implements provider.Meter. The engine's own pair of samples would take two seconds.
func (p *Provider) Measure(ctx context.Context, id provider.ID) (usage provider.Usage, err error) {
	const interval = 200 * time.Millisecond
	e, err := p.reach(ctx, id)
	if err != nil {
		return usage, err
	}
	found, err := e.inspect(ctx, id)
	if err != nil || found.HostConfig == nil {
		return usage, err
	}
	usage.MemoryLimit, usage.CPULimit = found.HostConfig.Memory, float64(found.HostConfig.NanoCPUs)/1e9
	if pids := found.HostConfig.PidsLimit; pids != nil {
		usage.PidsLimit = max(0, *pids)
	}
	if !found.State.Running {
		return usage, nil
	}
	first, err := e.sample(ctx, id)
	if err != nil || provider.Wait(ctx, interval) != nil {
		return usage, err
	}
	last, err := e.sample(ctx, id)
	if elapsed := last.Read.Sub(first.Read); elapsed > 0 && last.CPUStats.CPUUsage.TotalUsage >= first.CPUStats.CPUUsage.TotalUsage {
		usage.CPU = math.Round(1000*float64(last.CPUStats.CPUUsage.TotalUsage-first.CPUStats.CPUUsage.TotalUsage)/float64(elapsed)) / 10
	}
	// Without the files that the kernel could drop, under their names in cgroup v1 and v2.
	memory := last.MemoryStats
	usage.Memory = max(0, int64(memory.Usage)-int64(max(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"])))
	usage.Pids = int64(last.PidsStats.Current)
	return usage, err
}

func (e *engine) sample(ctx context.Context, id provider.ID) (container.StatsResponse, error) {
	return ask(ctx, e, func(ctx context.Context) (stats container.StatsResponse, err error) {
		answer, err := e.ContainerStatsOneShot(ctx, containerName(id))
		if err != nil {
			return stats, err
		}
		defer answer.Body.Close()
		err = json.NewDecoder(answer.Body).Decode(&stats)
		return stats, err
	})
}
