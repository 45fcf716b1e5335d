package docker

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
)

// limitsOf returns a Usage that has only the container's limits.
func limitsOf(config *container.HostConfig) provider.Usage {
	if config == nil {
		return provider.Usage{}
	}
	usage := provider.Usage{MemoryLimit: config.Memory, CPULimit: float64(config.NanoCPUs) / 1e9}
	if config.CPUQuota > 0 && config.CPUPeriod > 0 { // as Podman keeps it
		usage.CPULimit = float64(config.CPUQuota) / float64(config.CPUPeriod)
	}
	if config.PidsLimit != nil {
		usage.PidsLimit = max(0, *config.PidsLimit)
	}
	return usage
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
	usage = limitsOf(found.HostConfig)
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
