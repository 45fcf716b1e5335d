package gitsync

import (
	"os/exec"
	"syscall"
)

// detach keeps the console's Ctrl-C from git.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
