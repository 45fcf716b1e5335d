//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// systemdLimiter returns a limiter that uses a scope, and whether the user's systemd can be reached.
func (p *Provider) systemdLimiter(mounts []provider.Mount) (limiter, bool) {
	socket := "/run/systemd/private"
	delegated := cgroupRoot
	if uid := os.Getuid(); uid != 0 {
		socket = filepath.Join(p.options.Env.Get("XDG_RUNTIME_DIR"), "systemd", "private")
		delegated = fmt.Sprintf("%s/user.slice/user-%d.slice/user@%d.service", cgroupRoot, uid, uid)
	}
	if !filepath.IsAbs(socket) || !isListening(socket) || p.findProgram("systemd-run", mounts) == "" {
		return limiter{}, false
	}
	return limiter{controllers: strings.Fields(readText(delegated + "/cgroup.controllers"))}, true
}

// isListening tells the socket of a running server from one that a dead server has left behind.
func isListening(socket string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return errors.Is(err, unix.EAGAIN) // The server is running, but its backlog is full.
	}
	_ = conn.Close()
	return true
}

// newUnitName returns a name for a sandbox's scope. It has a random suffix, because
// a unit's name stays taken for a moment after the unit ends.
func newUnitName(id provider.ID) string {
	return handleOf(id) + "-" + strings.ToLower(rand.Text()[:4])
}

// scopeArgs returns the arguments with which systemd-run runs a command under the limits.
func scopeArgs(l limits, unit string) []string {
	args := []string{
		"--scope", "--quiet", "--collect", "--unit", unit,
		// Without this, systemd ends the whole scope when one of its processes runs out of memory.
		"--property", "Delegate=yes",
		// The guest ignores SIGTERM, and would otherwise delay a logout or a shutdown by 90 seconds.
		"--property", "TimeoutStopSec=5",
	}
	if os.Getuid() != 0 {
		args = append(args, "--user")
	}
	if l.Memory > 0 {
		args = append(args, "--property", fmt.Sprint("MemoryMax=", l.Memory), "--property", "MemorySwapMax=0")
	}
	if l.CPUs > 0 {
		args = append(args, "--property", fmt.Sprintf("CPUQuota=%d%%", max(1, l.cpuQuota()*100/cpuPeriod)))
	}
	if l.Pids > 0 {
		args = append(args, "--property", fmt.Sprint("TasksMax=", l.Pids))
	}
	return args
}

// awaitScope waits until systemd has moved bubblewrap into the scope unit, and returns that cgroup.
func awaitScope(ctx context.Context, bwrap *process, unit string) ([]cgroup, error) {
	for {
		select {
		case <-bwrap.exited:
			return nil, hint.New("systemd could not apply the sandbox's limits: "+bwrap.stderr(), applyLimitsRemedy)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		groups := cgroupsOf(strconv.Itoa(bwrap.pid))
		if len(groups) > 0 && path.Base(groups[0].Dir) == unit+".scope" {
			return groups, nil
		}
	}
}
