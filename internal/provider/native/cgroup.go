//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
)

const cgroupRoot = "/sys/fs/cgroup"

// The cgroup controllers that enforce a sandbox's limits.
const (
	memoryController = "memory"
	cpuController    = "cpu"
	pidsController   = "pids"
)

func limitControllers() []string { return []string{memoryController, cpuController, pidsController} }

// cgroup is a directory in a cgroup hierarchy.
type cgroup struct {
	Dir string `json:"dir"`
	// Controller is empty under cgroup v2, where one hierarchy has every controller.
	Controller string `json:"controller,omitempty"`
}

func (g cgroup) isUnified() bool { return g.Controller == "" }

// cgroupsOf returns a process's only cgroup under cgroup v2, or its cgroup for each of limitControllers under v1.
func cgroupsOf(pid string) []cgroup {
	unified := fsutil.Exists(cgroupRoot + "/cgroup.controllers")
	var found []cgroup
	for line := range strings.Lines(readText("/proc/" + pid + "/cgroup")) {
		// Each line is ID:CONTROLLERS:PATH.
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, dir, _ := strings.Cut(rest, ":")
		if unified && controllers == "" {
			return []cgroup{{Dir: path.Join(cgroupRoot, dir)}}
		}
		for name := range strings.SplitSeq(controllers, ",") {
			if slices.Contains(limitControllers(), name) {
				found = append(found, cgroup{Dir: path.Join(cgroupRoot, name, dir), Controller: name})
			}
		}
	}
	return found
}

// cgroupV1Limiter returns a limiter that uses those of this process's cgroups that the user may write.
func cgroupV1Limiter(own []cgroup) limiter {
	var l limiter
	for _, group := range own {
		if isWritable(group.Dir) && fsutil.Exists(group.Dir+"/cgroup.procs") {
			l.controllers = append(l.controllers, group.Controller)
			l.parents = append(l.parents, group)
		}
	}
	return l
}

// cgroupV2Limiter returns a limiter that uses this process's cgroup or its parent. The parent is tried because
// a cgroup that has processes can give its children no controller, unless it is the root.
func cgroupV2Limiter(own cgroup) limiter {
	for _, dir := range []string{own.Dir, path.Dir(own.Dir)} {
		controllers := strings.Fields(readText(dir + "/cgroup.subtree_control"))
		if len(controllers) > 0 && isWritable(dir) && isWritable(dir+"/cgroup.procs") {
			return limiter{controllers: controllers, parents: []cgroup{{Dir: dir}}}
		}
	}
	return limiter{}
}

func isWritable(file string) bool { return unix.Access(file, unix.W_OK) == nil }

// cgroupSetting is a value to write to one of a cgroup's files.
type cgroupSetting struct {
	file, value string
	// optional marks a swap limit, whose file is absent if the kernel does not account for swap.
	optional bool
}

// create makes the cgroup with its limits.
func (g cgroup) create(l limits) error {
	if err := os.Mkdir(g.Dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	settings := g.v1Settings(l)
	if g.isUnified() {
		settings = v2Settings(l)
	}
	var errs []error
	for _, setting := range settings {
		file := path.Join(g.Dir, setting.file)
		if !setting.optional || fsutil.Exists(file) {
			errs = append(errs, os.WriteFile(file, []byte(setting.value), 0))
		}
	}
	return errors.Join(errs...)
}

func v2Settings(l limits) []cgroupSetting {
	var settings []cgroupSetting
	if l.Memory > 0 {
		settings = append(settings,
			cgroupSetting{file: "memory.max", value: fmt.Sprint(l.Memory)},
			cgroupSetting{file: "memory.swap.max", value: "0", optional: true})
	}
	if l.CPUs > 0 {
		bandwidth := fmt.Sprintf("%d %d", l.cpuQuota(), cpuPeriod)
		settings = append(settings, cgroupSetting{file: "cpu.max", value: bandwidth})
	}
	if l.Pids > 0 {
		settings = append(settings, cgroupSetting{file: "pids.max", value: fmt.Sprint(l.Pids)})
	}
	return settings
}

func (g cgroup) v1Settings(l limits) []cgroupSetting {
	switch {
	case g.Controller == memoryController && l.Memory > 0:
		return []cgroupSetting{
			{file: "memory.limit_in_bytes", value: fmt.Sprint(l.Memory)},
			{file: "memory.memsw.limit_in_bytes", value: fmt.Sprint(l.Memory), optional: true},
		}
	case g.Controller == cpuController && l.CPUs > 0:
		return []cgroupSetting{{file: "cpu.cfs_quota_us", value: fmt.Sprint(g.capQuota(l.cpuQuota()))}}
	case g.Controller == pidsController && l.Pids > 0:
		return []cgroupSetting{{file: "pids.max", value: fmt.Sprint(l.Pids)}}
	}
	return nil
}

// capQuota lowers a CPU quota to the lowest quota of the cgroup's ancestors, because cgroup v1 refuses a higher one.
func (g cgroup) capQuota(quota int64) int64 {
	for dir := path.Dir(g.Dir); dir != cgroupRoot && dir != "/"; dir = path.Dir(dir) {
		ancestorQuota, _ := strconv.ParseInt(readText(dir+"/cpu.cfs_quota_us"), 10, 64)
		ancestorPeriod, _ := strconv.ParseInt(readText(dir+"/cpu.cfs_period_us"), 10, 64)
		if ancestorQuota > 0 && ancestorPeriod > 0 {
			quota = min(quota, ancestorQuota*cpuPeriod/ancestorPeriod)
		}
	}
	return quota
}

// cgroupMountArgs returns the arguments that replace cgroupRoot with the sandbox's own cgroups,
// read-only, so that the guest can read its counters.
func cgroupMountArgs(groups []cgroup) []string {
	var args []string
	if len(groups) == 0 || !groups[0].isUnified() {
		args = []string{tmpfs, cgroupRoot}
	}
	for _, group := range groups {
		args = append(args, readOnly, group.Dir, path.Join(cgroupRoot, group.Controller))
	}
	return append(args, remountReadOnly, cgroupRoot)
}

func removeCgroups(ctx context.Context, groups []cgroup) error {
	for _, group := range groups {
		if err := group.remove(ctx); err != nil {
			return fmt.Errorf("remove the cgroup %s: %w", group.Dir, err)
		}
	}
	return nil
}

// remove waits until the last process has left the cgroup, and removes it.
func (g cgroup) remove(ctx context.Context) error {
	for {
		err := unix.Rmdir(g.Dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) || ctx.Err() != nil {
			return err
		}
		time.Sleep(pollInterval)
	}
}
