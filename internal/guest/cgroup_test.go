//go:build linux

package main

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestLimitsAreReadFromEitherCgroupVersion(t *testing.T) {
	t.Parallel()
	type limits struct {
		memory int64
		cpus   float64
		pids   int64
		events limitEvents
	}
	limited := limits{memory: 1024, cpus: 1.5, pids: 64, events: limitEvents{oomKills: 2, refusedForks: 3}}
	for name, test := range map[string]struct {
		files map[string]string
		want  limits
	}{
		"no cgroup": {},
		"v2": {want: limited, files: map[string]string{
			"memory.max":    "1024\n",
			"memory.events": "oom 9\noom_kill 2\n",
			"cpu.max":       "150000 100000\n",
			"pids.max":      "64\n",
			"pids.events":   "max 3\n",
		}},
		"v1": {want: limited, files: map[string]string{
			"memory/memory.limit_in_bytes": "1024\n",
			"memory/memory.oom_control":    "oom_kill_disable 0\noom_kill 2\n",
			"cpu/cpu.cfs_quota_us":         "150000\n",
			"cpu/cpu.cfs_period_us":        "100000\n",
			"pids/pids.max":                "64\n",
			"pids/pids.events":             "max 3\n",
		}},
		"v2 without limits": {files: map[string]string{
			"memory.max": "max\n",
			"cpu.max":    "max 100000\n",
			"pids.max":   "max\n",
		}},
		"v1 without limits": {files: map[string]string{
			"memory/memory.limit_in_bytes": "9223372036854771712\n",
			"cpu/cpu.cfs_quota_us":         "-1\n",
			"cpu/cpu.cfs_period_us":        "100000\n",
		}},
	} {
		group := cgroup(newTree(t, test.files))
		got := limits{group.memoryLimit(), group.cpuLimit(), group.pidsLimit(), group.limitEvents()}
		Equal(t, name, got, test.want)
	}
}
