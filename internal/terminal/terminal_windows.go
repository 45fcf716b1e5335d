package terminal

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// A process has one console, however many handles lead to it.
const consoleIsShared = true

// identifiable excludes pipes, which all look alike to os.SameFile here.
func identifiable(info fs.FileInfo) bool { return info.Mode().IsRegular() }

// enableEscapes makes the console obey the sequences that Linux programs write.
func enableEscapes(out *os.File) (undo func()) {
	var console windows.Handle
	withFD(out, func(fd int) { console = windows.Handle(fd) })
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING)
	return func() { _ = windows.SetConsoleMode(console, mode) }
}

func inForeground(int) bool { return true }

func inLineMode(int) bool { return true }

func waitForKeys(fd int, limit time.Duration) bool {
	event, err := windows.WaitForSingleObject(windows.Handle(fd), uint32(limit.Milliseconds()))
	return err != nil || event == windows.WAIT_OBJECT_0
}

// UnderJobControl is false: Windows has no job control.
func UnderJobControl() bool { return false }

// StopJob is never due on Windows.
func StopJob() {}

// StopSelf is never due on Windows.
func StopSelf() {}

// PassOnInterrupt returns: Windows shells go by the exit code alone.
func PassOnInterrupt(_, _ bool) {}

func claim() (release func()) { return func() {} }
