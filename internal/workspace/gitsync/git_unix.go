//go:build unix

package gitsync

import (
	"os/exec"
	"syscall"
	"time"
)

// detach keeps the terminal from git, both its Ctrl-C and its keys for a prompt,
// and lets git remove its lock files if we end it.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The whole group, since a remote helper would finish a push by itself.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second
}
