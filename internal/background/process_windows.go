package background

import (
	"syscall"

	"golang.org/x/sys/windows"

	"parallel-cc/internal/terminal"
)

// attachedAttributes returns the attributes of a child that detaches later. On Windows that child has its own console
// from the start.
func attachedAttributes() *syscall.SysProcAttr { return detachedAttributes() }

// detachedAttributes gives the child its own hidden console, because closing a console ends all its processes.
func detachedAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func leaveTerminalSession() {}

func closeInheritedFiles(streams terminal.Streams) {
	_ = streams.In.Close()
	_ = streams.Out.Close()
	_ = streams.Err.Close()
}
