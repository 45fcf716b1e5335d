// Package terminal deals with the user's standard streams: what they are attached to, raw mode and job control,
// prompts, and how this program's own messages look.
package terminal

import (
	"os"

	"github.com/mattn/go-isatty"
	"golang.org/x/term"
)

// Streams are the standard input, output and error of this process.
type Streams struct{ In, Out, Err *os.File }

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool {
	isTerminal := false
	withDescriptor(file, func(fd int) { isTerminal = isatty.IsTerminal(uintptr(fd)) })
	return isTerminal
}

// Size returns the size of the first terminal among files, or 24 rows and 80 columns if there is no terminal.
func Size(files ...*os.File) (rows, columns int) {
	for _, file := range files {
		withDescriptor(file, func(fd int) { columns, rows, _ = term.GetSize(fd) })
		if rows > 0 && columns > 0 {
			return rows, columns
		}
	}
	return 24, 80
}

// SameFile reports whether two streams lead to the same file, pipe or terminal.
func SameFile(a, b *os.File) bool {
	if a == b || (hasSingleConsole && IsTerminal(a) && IsTerminal(b)) {
		return true
	}
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && hasFileIdentity(infoA) && os.SameFile(infoA, infoB)
}

// supportsEscapes reports whether file is a terminal that understands colours and cursor movement.
func supportsEscapes(file *os.File) bool {
	return IsTerminal(file) && os.Getenv("TERM") != "dumb"
}

// isForegroundOf reports whether this process is in the foreground job of a terminal.
func isForegroundOf(terminal *os.File) bool {
	foreground := false
	withDescriptor(terminal, func(fd int) { foreground = inForeground(fd) })
	return foreground
}

// descriptor returns the descriptor of a file that stays open for as long as the result is used.
func descriptor(file *os.File) int {
	var result int
	withDescriptor(file, func(fd int) { result = fd })
	return result
}

// withDescriptor calls use with the descriptor of file, unless file is closed. It avoids File.Fd, which can change the
// blocking mode of a file that other processes share.
func withDescriptor(file *os.File, use func(fd int)) {
	conn, err := file.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) { use(int(fd)) })
}
