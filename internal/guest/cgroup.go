//go:build linux

package main

import (
	"os"
	"strconv"
	"strings"
)

// limitEvents counts how often the sandbox has run into its limits.
type limitEvents struct{ oomKills, refusedForks int64 }

func readLimitEvents() limitEvents {
	return limitEvents{
		oomKills:     number(field(readCgroup("memory.events", "memory/memory.oom_control"), "oom_kill")),
		refusedForks: number(field(readCgroup("pids.events", "pids/pids.events"), "max")),
	}
}

// readLimits returns zero for a limit that is not set.
func readLimits() (memory int64, cpus float64, pids int64) {
	// Where v2 says "max", v1 says -1 or nearly the largest integer.
	if memory = number(readCgroup("memory.max", "memory/memory.limit_in_bytes")); memory > 1<<60 {
		memory = 0
	}
	quota, period, both := strings.Cut(readCgroup("cpu.max", "cpu/cpu.cfs_quota_us"), " ")
	if !both {
		period = readCgroup("cpu.max", "cpu/cpu.cfs_period_us")
	}
	if number(quota) > 0 && number(period) > 0 {
		cpus = float64(number(quota)) / float64(number(period))
	}
	return memory, cpus, number(readCgroup("pids.max", "pids/pids.max"))
}

// readCgroup reads a file by its name in cgroup v2, or else in v1.
func readCgroup(v2, v1 string) string {
	content, err := os.ReadFile("/sys/fs/cgroup/" + v2)
	if err != nil {
		content, _ = os.ReadFile("/sys/fs/cgroup/" + v1)
	}
	return string(content)
}

// field returns the word after name, in text with one such pair a line.
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			return words[1]
		}
	}
	return ""
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}
