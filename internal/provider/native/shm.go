//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
)

// shmDir is in the tmpfs that bubblewrap mounts at /dev. That has the kernel's default size of half the host's memory,
// and its files count toward the sandbox's memory limit.
const shmDir = "/dev/shm"

// shmArgs returns the arguments that give shmDir a size, or none if size is zero.
func shmArgs(size int64) []string {
	if size == 0 {
		return nil
	}
	return []string{"--perms", "1777", "--size", strconv.FormatInt(size, 10), tmpfs, shmDir}
}

// checkShmSize refuses a size that the installed bubblewrap cannot set.
func checkShmSize(ctx context.Context, bubblewrap string, size int64) error {
	if size == 0 {
		return nil
	}
	usage, _ := exec.CommandContext(ctx, bubblewrap, "--help").CombinedOutput()
	if strings.Contains(string(usage), "--size") {
		return nil
	}
	return settingError("shm-size", "this version of bubblewrap cannot set the size of "+shmDir,
		"run without --shm-size, or install bubblewrap 0.7 or later")
}
