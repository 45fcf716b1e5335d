//go:build linux

package main

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// lostMountGrace is how long the host has to learn that a mount was lost, and to collect the work.
const lostMountGrace = 5 * time.Second

// checkMounts reports which mounts are missing or can be bypassed, and starts watching those that are in place.
func (s *server) checkMounts(check tunnel.MountCheck) (*tunnel.MountReport, error) {
	if err := s.mounts.lostError(); err != nil {
		return nil, err
	}
	report := &tunnel.MountReport{}
	if len(check.Mounts) == 0 {
		return report, nil
	}
	var mounts []watchedMount
	for _, mount := range check.Mounts {
		mounts = append(mounts, newWatchedMount(mount))
		if report.Bypass == "" {
			report.Bypass = findBypass(mount)
		}
	}
	isFirst, err := s.mounts.open()
	if err != nil {
		return nil, err
	}
	if isFirst {
		go s.shutDownOnLostMount() // It ends with the process at the latest.
	}
	report.Missing, err = s.mounts.add(mounts)
	return report, err
}

func (s *server) shutDownOnLostMount() {
	s.mounts.waitForLoss()
	killAllDescendants()
	s.shutDown(lostMountGrace)
}

// findBypass returns a case variant of the mount's path that bypasses the mount, or "" if there is none. Such a
// variant leads to another file than the mount shows, or to the same file without the mount's read-only flag.
func findBypass(mount tunnel.WatchedMount) tunnel.Raw {
	path := string(mount.Path)
	for _, variant := range mount.CaseVariants {
		variantInfo, err := os.Lstat(string(variant))
		if err != nil {
			continue
		}
		variantIsReadOnly := isOnReadOnlyMount(string(variant))
		info, err := os.Lstat(path)
		if err != nil || !os.SameFile(info, variantInfo) || variantIsReadOnly != isOnReadOnlyMount(path) {
			return variant
		}
	}
	return ""
}

func isOnReadOnlyMount(path string) bool {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return err == nil && stat.Flags&unix.ST_RDONLY != 0
}
