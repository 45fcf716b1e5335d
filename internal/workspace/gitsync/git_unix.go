//go:build unix

package gitsync

import (
	"os/exec"
	"syscall"
	"time"
)

// detach keeps the terminal's Ctrl-C from git, and lets it remove its lock
// files if we end it.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second
}
