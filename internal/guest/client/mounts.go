package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/tunnel"
)

// MountLostError means that a mount which hid a host path, or made it read-only, is gone.
type MountLostError struct {
	// Path is inside the sandbox.
	Path string
}

func (e *MountLostError) Error() string {
	return fmt.Sprintf("the sandbox was stopped, because the mount that protects %.500s is gone: that path was replaced, moved or deleted on the host, or the engine unmounted it", e.Path)
}

// CheckMounts has the guest check the mounts and watch them, as tunnel.MountCheck describes.
func (s *Sandbox) CheckMounts(ctx context.Context, mounts []tunnel.WatchedMount) (tunnel.MountReport, error) {
	answer, err := s.Examine(ctx, tunnel.Examine{Mounts: &tunnel.MountCheck{Mounts: mounts}})
	if err != nil {
		return tunnel.MountReport{}, err
	}
	if answer.Mounts == nil {
		return s.checkMountsWithCat(ctx, mounts)
	}
	if slices.ContainsFunc(answer.Mounts.Missing, func(i int) bool { return i < 0 || i >= len(mounts) }) {
		return tunnel.MountReport{}, errors.New("the sandbox sent an invalid answer")
	}
	return *answer.Mounts, nil
}

// checkMountsWithCat is for a kept sandbox whose guest does not know the check.
// Nothing watches its mounts afterwards.
func (s *Sandbox) checkMountsWithCat(ctx context.Context, mounts []tunnel.WatchedMount) (report tunnel.MountReport, err error) {
	const maxTable = 16 << 20
	if len(mounts) == 0 {
		return report, nil
	}
	var mountinfo strings.Builder
	exit, err := s.Execute(ctx, Command{Args: []string{"cat", "/proc/self/mountinfo"}, Dir: "/", Stdout: LimitWriter(&mountinfo, maxTable)})
	if err != nil {
		return report, fmt.Errorf("read the sandbox's mount table: %w", err)
	}
	if exit.Code != 0 {
		return report, fmt.Errorf("read the sandbox's mount table: cat exited with %d", exit.Code)
	}
	table := tunnel.ParseMountTable(mountinfo.String())
	for i, m := range mounts {
		if !table.Has(string(m.Path)) {
			report.Missing = append(report.Missing, i)
		}
	}
	return report, nil
}

// IdleSince returns since when the sandbox has surely had no process of the workload. It
// reports false if it has one, or has another connection that is about to start one.
func (s *Sandbox) IdleSince(ctx context.Context) (since time.Time, idle bool) {
	answer, err := s.Examine(ctx, tunnel.Examine{Idle: true})
	return time.Now().Add(-answer.Idle), err == nil && answer.Idle > 0
}
