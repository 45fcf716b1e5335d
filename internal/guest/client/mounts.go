package client

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/tunnel"
)

// MountLostError means that a mount which hid a host path, or made it read-only, is gone.
type MountLostError struct {
	// Path is the mount point inside the sandbox.
	Path string
}

func (e *MountLostError) Error() string {
	// The path comes from the guest, so its length is limited.
	return fmt.Sprintf("the sandbox was stopped, because the mount that protects %.500s is gone: "+
		"that path was replaced, moved or deleted on the host, or the engine unmounted it", e.Path)
}

// CheckMounts has the guest check the mounts and watch them, as tunnel.MountCheck describes.
func (c *Client) CheckMounts(ctx context.Context, mounts []tunnel.WatchedMount) (tunnel.MountReport, error) {
	reply, err := c.Examine(ctx, tunnel.Examine{Mounts: &tunnel.MountCheck{Mounts: mounts}})
	if err != nil {
		return tunnel.MountReport{}, err
	}
	if reply.Mounts == nil {
		return c.checkMountsWithCat(ctx, mounts)
	}
	for _, index := range reply.Mounts.Missing {
		if index < 0 || index >= len(mounts) {
			return tunnel.MountReport{}, errInvalidReply
		}
	}
	return *reply.Mounts, nil
}

// checkMountsWithCat checks the mounts of a kept sandbox whose guest is too old
// to do that itself. Nothing watches those mounts afterwards.
func (c *Client) checkMountsWithCat(ctx context.Context, mounts []tunnel.WatchedMount) (tunnel.MountReport, error) {
	var report tunnel.MountReport
	if len(mounts) == 0 {
		return report, nil
	}
	table, err := c.readMountTable(ctx)
	if err != nil {
		return report, fmt.Errorf("read the sandbox's mount table: %w", err)
	}
	for i, mount := range mounts {
		if !table.Has(string(mount.Path)) {
			report.Missing = append(report.Missing, i)
		}
	}
	return report, nil
}

func (c *Client) readMountTable(ctx context.Context) (tunnel.MountTable, error) {
	const maxSize = 16 << 20
	var mountinfo strings.Builder
	exit, err := c.Execute(ctx, Command{
		Args:   []string{"cat", "/proc/self/mountinfo"},
		Dir:    "/",
		Stdout: LimitWriter(&mountinfo, maxSize),
	})
	if err != nil {
		return tunnel.MountTable{}, err
	}
	if exit.Code != 0 {
		return tunnel.MountTable{}, fmt.Errorf("cat exited with %d", exit.Code)
	}
	return tunnel.ParseMountTable(mountinfo.String()), nil
}
