//go:build unix

package gitsync

import (
	"os/exec"
	"syscall"
	"time"
)

// detachFromTerminal runs git in a new session, so that it neither receives Ctrl-C nor prompts on the terminal. When
// its context ends it gets SIGTERM, which lets it remove its lock files.
func detachFromTerminal(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The whole process group is signalled, because a remote helper would otherwise finish a push by itself.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second
}
