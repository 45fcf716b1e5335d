package cmd

import (
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	. "parallel-cc/internal/test/testrig"
)

func TestUsageThatWasNotMeasuredIsLeftOut(t *testing.T) {
	t.Parallel()
	const onlyLimits = `{"memoryLimit":0,"cpuLimit":0,"pidsLimit":0}`
	for name, c := range map[string]struct {
		status sandbox.Status
		usage  provider.Usage
		want   string
	}{
		"running": {status: sandbox.Status{State: sandbox.Running}, want: onlyLimits},
		"paused":  {status: sandbox.Status{State: sandbox.Hibernated, Hibernation: provider.Pause}, want: onlyLimits},
		"stopped": {
			status: sandbox.Status{State: sandbox.Exited},
			want:   `{"memoryBytes":0,"memoryLimit":0,"cpuPercent":0,"cpuLimit":0,"pids":0,"pidsLimit":0}`,
		},
		"idle, with no memory controller": {
			status: sandbox.Status{State: sandbox.Running},
			usage:  provider.Usage{Pids: 5},
			want:   `{"memoryLimit":0,"cpuPercent":0,"cpuLimit":0,"pids":5,"pidsLimit":0}`,
		},
	} {
		report := statusReport{status: c.status, usage: &c.usage}
		Equal(t, name, jsonLine(t, report.usageDocument()), c.want)
	}
}
