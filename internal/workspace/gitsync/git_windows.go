package gitsync

import (
	"os/exec"
	"syscall"
)

// detachFromTerminal runs git in a new process group, so that it does not receive the console's Ctrl-C.
func detachFromTerminal(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
