// Package terminal deals with the user's streams: what they are attached to,
// raw mode and job control, and how our own messages look on them.
package terminal

import (
	"os"

	"github.com/mattn/go-isatty"
	"golang.org/x/term"
)

// Streams are the standard files of this process.
type Streams struct{ In, Out, Err *os.File }

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool {
	is := false
	withFD(file, func(fd int) { is = isatty.IsTerminal(uintptr(fd)) })
	return is
}

// Size returns the size of the first terminal among files, or 24 by 80.
func Size(files ...*os.File) (rows, cols int) {
	for _, file := range files {
		withFD(file, func(fd int) { cols, rows, _ = term.GetSize(fd) })
		if rows > 0 && cols > 0 {
			return rows, cols
		}
	}
	return 24, 80
}

// SameFile reports whether two streams lead to one file, pipe or terminal.
func SameFile(a, b *os.File) bool {
	if a == b || (consoleIsShared && IsTerminal(a) && IsTerminal(b)) {
		return true
	}
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && identifiable(infoA) && os.SameFile(infoA, infoB)
}

// withFD avoids File.Fd, which may change the blocking mode of a file that we
// share with other processes.
func withFD(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}
