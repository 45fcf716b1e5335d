package docker

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
)

// sampleInterval is the time between the two samples from which CPU use is computed.
// The engine can take two samples itself, but that would take two seconds.
const sampleInterval = 200 * time.Millisecond

// meter implements provider.Meter.
type meter struct{ connector *connector }

// Measure returns a sandbox's limits and current use. It returns only the limits if the container is not running,
// if the engine cannot measure it, or if ctx ends between the samples.
func (m meter) Measure(ctx context.Context, id provider.ID) (provider.Usage, error) {
	e, err := m.connector.connectFor(ctx, id)
	if err != nil {
		return provider.Usage{}, err
	}
	found, err := e.containers.inspect(ctx, id)
	if err != nil || found.HostConfig == nil {
		return provider.Usage{}, err
	}
	usage := limitsOf(found.HostConfig)
	if !found.State.Running {
		return usage, nil
	}
	info, err := e.info(ctx)
	if err != nil {
		return usage, err
	}
	if !info.hasCgroups() {
		// Such an engine reports an error, or the figures of a cgroup that may hold the whole machine.
		return usage, nil
	}
	first, err := sampleStats(ctx, e.api, id)
	if err != nil {
		return usage, err
	}
	if provider.Wait(ctx, sampleInterval) != nil {
		return usage, nil
	}
	last, err := sampleStats(ctx, e.api, id)
	if err != nil {
		return usage, err
	}
	usage.CPU = cpuPercent(first, last)
	usage.Memory = memoryInUse(last.MemoryStats)
	usage.Pids = int64(last.PidsStats.Current)
	return usage, nil
}

func sampleStats(ctx context.Context, api *apiClient, id provider.ID) (container.StatsResponse, error) {
	return callForResult(ctx, api, func(ctx context.Context) (container.StatsResponse, error) {
		var stats container.StatsResponse
		response, err := api.sdk.ContainerStatsOneShot(ctx, containerName(id))
		if err != nil {
			return stats, err
		}
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&stats)
		return stats, err
	})
}

// cpuPercent returns the CPU use between two samples, rounded to one decimal place.
func cpuPercent(first, last container.StatsResponse) float64 {
	elapsed := last.Read.Sub(first.Read)
	before := first.CPUStats.CPUUsage.TotalUsage
	after := last.CPUStats.CPUUsage.TotalUsage
	if elapsed <= 0 || after < before {
		return 0
	}
	return math.Round(1000*float64(after-before)/float64(elapsed)) / 10
}

// memoryInUse leaves out the cached files that the kernel could drop. cgroup v1 and v2 name that figure differently.
func memoryInUse(memory container.MemoryStats) int64 {
	reclaimable := max(memory.Stats["total_inactive_file"], memory.Stats["inactive_file"])
	return max(0, int64(memory.Usage)-int64(reclaimable))
}
