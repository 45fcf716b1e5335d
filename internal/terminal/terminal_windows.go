package terminal

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// hasSingleConsole is true because a Windows process has one console, however many handles lead to it.
const hasSingleConsole = true

// hasFileIdentity reports whether os.SameFile can tell a file from others. On Windows all pipes look alike.
func hasFileIdentity(info fs.FileInfo) bool { return info.Mode().IsRegular() }

// enableEscapes makes the console interpret the escape sequences that Linux programs write.
func enableEscapes(out *os.File) (restore func()) {
	console := windows.Handle(descriptor(out))
	var mode uint32
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return func() { _ = windows.SetConsoleMode(console, mode) }
}

func inCanonicalMode(int) bool { return true }

// waitForInput reports whether the console became readable before the timeout. If the wait fails it returns true, and
// leaves the error for the read to find.
func waitForInput(fd int, timeout time.Duration) bool {
	event, err := windows.WaitForSingleObject(windows.Handle(fd), uint32(timeout.Milliseconds()))
	return err != nil || event == windows.WAIT_OBJECT_0
}

func tryLockRawMode() (unlock func(), locked bool) { return func() {}, true }
