//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	cpuPeriod  = 100_000 // microseconds
)

// The controllers.
const (
	memory = "memory"
	cpu    = "cpu"
	pids   = "pids"
)

// limits are those that are enforced. Zero is none.
type limits struct {
	Memory int64   `json:"memory,omitempty"`
	CPUs   float64 `json:"cpus,omitempty"`
	Pids   int64   `json:"pids,omitempty"`
}

// cgroup is a directory to make. Controller is empty under cgroup v2, where one has them all.
type cgroup struct {
	Dir        string `json:"dir"`
	Controller string `json:"controller,omitempty"`
}

// authority is how this user can have limits enforced, if at all.
type authority struct {
	controllers []string
	// parents are where a cgroup may be made. With none, systemd makes a scope.
	parents []cgroup
}

func (a authority) String() string {
	switch {
	case len(a.controllers) == 0:
		return "nothing"
	case len(a.parents) == 0:
		return "a systemd scope"
	}
	return "a cgroup"
}

func readText(file string) string {
	content, _ := os.ReadFile(file)
	return strings.TrimSpace(string(content))
}

// cgroupsOf returns a process's directory in the hierarchy of each controller that we use.
func cgroupsOf(pid string) (found []cgroup) {
	unified := fsutil.Exists(cgroupRoot + "/cgroup.controllers")
	for line := range strings.Lines(readText("/proc/" + pid + "/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		names, dir, _ := strings.Cut(rest, ":")
		if unified && names == "" {
			return []cgroup{{Dir: path.Join(cgroupRoot, dir)}}
		}
		for name := range strings.SplitSeq(names, ",") {
			if name == memory || name == cpu || name == pids {
				found = append(found, cgroup{path.Join(cgroupRoot, name, dir), name})
			}
		}
	}
	return found
}

func isWritable(file string) bool { return unix.Access(file, unix.W_OK) == nil }

// isListening tells a server from the socket that a dead one has left.
func isListening(socket string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err == nil {
		_ = conn.Close()
	}
	return err == nil || errors.Is(err, unix.EAGAIN) // it is busy
}

// findAuthority prefers systemd, which would not expect a stranger in its tree.
func (p *Provider) findAuthority(mounts []provider.Mount) (a authority) {
	own := cgroupsOf("self")
	unified := len(own) == 1 && own[0].Controller == ""
	manager, delegated := "/run/systemd/private", cgroupRoot
	if uid := os.Getuid(); uid != 0 {
		manager, delegated = filepath.Join(p.options.Getenv("XDG_RUNTIME_DIR"), "systemd", "private"), fmt.Sprintf("%s/user.slice/user-%d.slice/user@%[2]d.service", cgroupRoot, uid)
	}
	if unified && filepath.IsAbs(manager) && isListening(manager) && p.find("systemd-run", mounts) != "" {
		return authority{controllers: strings.Fields(readText(delegated + "/cgroup.controllers"))}
	}
	for _, group := range own {
		switch {
		case unified:
			// A cgroup with processes can give its children no controller, unless it is the root.
			for _, dir := range []string{group.Dir, path.Dir(group.Dir)} {
				if given := strings.Fields(readText(dir + "/cgroup.subtree_control")); len(given) > 0 && isWritable(dir) && isWritable(dir+"/cgroup.procs") {
					return authority{given, []cgroup{{Dir: dir}}}
				}
			}
		case isWritable(group.Dir) && fsutil.Exists(group.Dir+"/cgroup.procs"):
			a.controllers, a.parents = append(a.controllers, group.Controller), append(a.parents, group)
		}
	}
	return a
}

const limitsRemedy = "log in to a systemd session, on a system with cgroup v2 that delegates it; or use --provider docker"

// fit drops a default limit that cannot be enforced, and refuses one that was asked for.
func fit[T int64 | float64](a authority, controller, setting string, limit *provider.Limit[T]) error {
	if limit.Value == 0 || slices.Contains(a.controllers, controller) {
		return nil
	}
	if limit.Required {
		return &provider.SettingError{Setting: setting, Err: hint.New("it cannot be enforced: you have no systemd scope or cgroup with the controller "+controller, "leave it out; or "+limitsRemedy)}
	}
	limit.Value = 0
	return nil
}

func (a authority) fit(wanted provider.Limits) (provider.Limits, error) {
	err := errors.Join(fit(a, memory, "memory", &wanted.Memory), fit(a, cpu, "cpus", &wanted.CPUs), fit(a, pids, "pids", &wanted.Pids))
	return wanted, err
}

func (p *Provider) planLimits(spec provider.Spec, r *record) (provider.Limits, error) {
	if spec.Limits == (provider.Limits{}) {
		return spec.Limits, nil
	}
	a := p.findAuthority(spec.Mounts)
	applied, err := a.fit(spec.Limits)
	r.Limits = limits{applied.Memory.Value, applied.CPUs.Value, applied.Pids.Value}
	if p.options.Log.Debugf("limits are enforced by %s", a); r.Limits == (limits{}) {
		return applied, err
	}
	for _, parent := range a.parents {
		r.Cgroups = append(r.Cgroups, cgroup{path.Join(parent.Dir, handle(spec.ID)), parent.Controller})
	}
	r.Scope = len(r.Cgroups) == 0
	return applied, err
}

func (l limits) quota() int64 { return int64(math.Round(l.CPUs * cpuPeriod)) }

// scopeArgs are systemd-run's. Delegate keeps systemd from ending the scope when one process is out of memory.
// The guest outlasts SIGTERM, and would hold up a logout or a shutdown for 90 seconds.
func (l limits) scopeArgs(unit string) []string {
	args := []string{"--scope", "--quiet", "--collect", "--unit", unit, "--property", "Delegate=yes", "--property", "TimeoutStopSec=5"}
	if os.Getuid() != 0 {
		args = append(args, "--user")
	}
	if l.Memory > 0 {
		args = append(args, "--property", fmt.Sprint("MemoryMax=", l.Memory), "--property", "MemorySwapMax=0")
	}
	if l.CPUs > 0 {
		args = append(args, "--property", fmt.Sprintf("CPUQuota=%d%%", max(1, l.quota()*100/cpuPeriod)))
	}
	if l.Pids > 0 {
		args = append(args, "--property", fmt.Sprint("TasksMax=", l.Pids))
	}
	return args
}

// make creates the cgroup with its limits, and puts a process in it.
func (g cgroup) make(l limits, pid int) error {
	if err := os.Mkdir(g.Dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	var errs []error
	set := func(wanted bool, name, value string) {
		isSwap := strings.Contains(name, "sw") // which a kernel may not count
		if file := g.Dir + "/" + name; wanted && (!isSwap || fsutil.Exists(file)) {
			errs = append(errs, os.WriteFile(file, []byte(value), 0))
		}
	}
	unified, bytes := g.Controller == "", strconv.FormatInt(l.Memory, 10)
	set(l.Memory > 0 && unified, "memory.max", bytes)
	set(l.Memory > 0 && unified, "memory.swap.max", "0")
	set(l.Memory > 0 && g.Controller == memory, "memory.limit_in_bytes", bytes)
	set(l.Memory > 0 && g.Controller == memory, "memory.memsw.limit_in_bytes", bytes)
	set(l.CPUs > 0 && unified, "cpu.max", fmt.Sprint(l.quota(), " ", cpuPeriod))
	set(l.CPUs > 0 && g.Controller == cpu, "cpu.cfs_quota_us", fmt.Sprint(g.withinParent(l.quota())))
	set(l.Pids > 0 && (unified || g.Controller == pids), "pids.max", fmt.Sprint(l.Pids))
	set(true, "cgroup.procs", strconv.Itoa(pid))
	return errors.Join(errs...)
}

// withinParent is for cgroup v1, which refuses a quota above one that holds anyway.
func (g cgroup) withinParent(quota int64) int64 {
	for dir := path.Dir(g.Dir); g.Controller == cpu && dir != cgroupRoot && dir != "/"; dir = path.Dir(dir) {
		theirs, _ := strconv.ParseInt(readText(dir+"/cpu.cfs_quota_us"), 10, 64)
		if period, _ := strconv.ParseInt(readText(dir+"/cpu.cfs_period_us"), 10, 64); theirs > 0 && period > 0 {
			quota = min(quota, theirs*cpuPeriod/period)
		}
	}
	return quota
}

// confine puts a process, which has not yet started another, under the limits.
// It returns the arguments that show the guest its own counters.
func (r record) confine(ctx context.Context, c *child, unit string) (args []string, err error) {
	groups := r.Cgroups
	for _, g := range groups {
		if err := g.make(r.Limits, c.pid); err != nil {
			return nil, hint.With(fmt.Errorf("set the sandbox's limits: %w", err), "set each to unlimited; or "+limitsRemedy)
		}
	}
	for r.Scope && (len(groups) == 0 || path.Base(groups[0].Dir) != unit+".scope") {
		select {
		case <-c.exited:
			return nil, hint.With(errors.New("systemd made no scope for the sandbox's limits: "+c.complaint()), "set each to unlimited; or "+limitsRemedy)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(time.Millisecond):
			groups = cgroupsOf(strconv.Itoa(c.pid))
		}
	}
	if len(groups) == 0 || groups[0].Controller != "" {
		args = []string{tmpfs, cgroupRoot}
	}
	for _, g := range groups {
		args = append(args, readOnly, g.Dir, path.Join(cgroupRoot, g.Controller))
	}
	return append(args, "--remount-ro", cgroupRoot), nil
}

// release waits for the last process to have left each cgroup.
func (r record) release(ctx context.Context) error {
	for _, g := range r.Cgroups {
		for err := unix.Rmdir(g.Dir); err != nil && !errors.Is(err, fs.ErrNotExist); err = unix.Rmdir(g.Dir) {
			if !errors.Is(err, unix.EBUSY) || ctx.Err() != nil {
				return fmt.Errorf("remove the cgroup %s: %w", g.Dir, err)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}
