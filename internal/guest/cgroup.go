//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// cgroup is the directory where a control group is mounted, in the layout of either v1 or v2.
type cgroup string

const sandboxCgroup cgroup = "/sys/fs/cgroup"

// limitEvents counts how often the sandbox has run into its limits.
type limitEvents struct{ oomKills, refusedForks int64 }

func (c cgroup) limitEvents() limitEvents {
	return limitEvents{
		oomKills:     parseInt(fieldValue(c.read("memory.events", "memory/memory.oom_control"), "oom_kill")),
		refusedForks: parseInt(fieldValue(c.read("pids.events", "pids/pids.events"), "max")),
	}
}

// memoryLimit returns the limit in bytes, or zero if there is none.
func (c cgroup) memoryLimit() int64 {
	limit := parseInt(c.read("memory.max", "memory/memory.limit_in_bytes"))
	// For no limit, v2 has "max", and v1 has nearly the largest integer.
	if limit > 1<<60 {
		return 0
	}
	return limit
}

// cpuLimit returns the limit as a number of CPUs, or zero if there is none.
func (c cgroup) cpuLimit() float64 {
	// v2 has the quota and the period in one file, and v1 has a file for each.
	quotaText, periodText, hasBoth := strings.Cut(c.read("cpu.max", "cpu/cpu.cfs_quota_us"), " ")
	if !hasBoth {
		periodText = c.read("cpu.max", "cpu/cpu.cfs_period_us")
	}
	quota := parseInt(quotaText)
	period := parseInt(periodText)
	// For no limit, the quota is "max" in v2, and -1 in v1.
	if quota <= 0 || period <= 0 {
		return 0
	}
	return float64(quota) / float64(period)
}

// pidsLimit returns the limit on processes and threads, or zero if there is none.
func (c cgroup) pidsLimit() int64 {
	return parseInt(c.read("pids.max", "pids/pids.max"))
}

// read returns the content of a file by its name in v2, or else by its name in v1. It returns "" if neither exists.
func (c cgroup) read(v2Name, v1Name string) string {
	content, err := os.ReadFile(filepath.Join(string(c), v2Name))
	if err != nil {
		content, _ = os.ReadFile(filepath.Join(string(c), v1Name))
	}
	return string(content)
}

// parseInt returns zero for text that is not a number.
func parseInt(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
