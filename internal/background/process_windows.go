package background

import (
	"syscall"

	"golang.org/x/sys/windows"

	"parallel-cc/internal/terminal"
)

// attributes give the copy a console of its own, since one that closes ends all its processes.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func aloof() *syscall.SysProcAttr { return attributes() }

func leaveSession() {}

func dropStreams(streams terminal.Streams) {
	_, _, _ = streams.In.Close(), streams.Out.Close(), streams.Err.Close()
}
