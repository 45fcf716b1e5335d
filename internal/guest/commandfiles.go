//go:build linux

package main

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// commandFiles holds both ends of a command's stdin, stdout and stderr.
type commandFiles struct {
	// childStdio holds the command's ends. One descriptor may appear several times.
	childStdio [3]int
	// childEnds holds each of the command's ends once.
	childEnds []int

	// These are our ends. On a terminal, stdin and stdout are the same file. stderr is nil if it is merged.
	stdin, stdout, stderr *os.File
	isTerminal            bool
}

func openCommandFiles(spec tunnel.Exec) (*commandFiles, error) {
	f := &commandFiles{isTerminal: spec.Terminal != nil}
	if err := f.open(spec); err != nil {
		f.closeChildEnds()
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *commandFiles) open(spec tunnel.Exec) (err error) {
	if f.isTerminal {
		err = f.openTerminal(*spec.Terminal)
	} else {
		err = f.openPipes()
	}
	if err != nil {
		return err
	}
	if spec.MergeStderr {
		f.childStdio[unix.Stderr] = f.childStdio[unix.Stdout]
		return nil
	}
	f.stderr, err = f.openPipe(unix.Stderr)
	return err
}

// openTerminal puts stdin and stdout on one pseudo-terminal.
func (f *commandFiles) openTerminal(spec tunnel.Terminal) error {
	master, slave, err := openPTY(spec)
	if err != nil {
		return err
	}
	f.stdin = master
	f.stdout = master
	f.childStdio[unix.Stdin] = slave
	f.childStdio[unix.Stdout] = slave
	f.childEnds = append(f.childEnds, slave)
	return nil
}

// openPipes gives stdin and stdout a pipe each.
func (f *commandFiles) openPipes() (err error) {
	f.stdin, err = f.openPipe(unix.Stdin)
	if err != nil {
		return err
	}
	f.stdout, err = f.openPipe(unix.Stdout)
	return err
}

// openPipe creates a pipe for one of the command's standard descriptors, and returns
// our end. Only our end is non-blocking, because few programs expect that of their stdio.
func (f *commandFiles) openPipe(childFD int) (*os.File, error) {
	var ends [2]int // The first end reads, and the second writes.
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	ourEnd := ends[0]
	childEnd := ends[1]
	if childFD == unix.Stdin {
		ourEnd = ends[1]
		childEnd = ends[0]
	}
	enlargePipe(ourEnd)
	f.childStdio[childFD] = childEnd
	f.childEnds = append(f.childEnds, childEnd)
	return newPollableFile(ourEnd, "pipe"), nil
}

// closeChildEnds closes our copies of the command's ends, so that its outputs end when it does.
func (f *commandFiles) closeChildEnds() {
	for _, fd := range f.childEnds {
		_ = unix.Close(fd)
	}
}

// close closes our ends.
func (f *commandFiles) close() {
	for _, file := range []*os.File{f.stdin, f.stdout, f.stderr} {
		_ = file.Close()
	}
}

// copyInput copies input to the command's stdin, and then ends it. On a
// terminal, it calls onCtrlC before it passes that key on.
func (f *commandFiles) copyInput(input io.Reader, onCtrlC func()) {
	if f.isTerminal {
		copyToTerminal(f.stdin, input, onCtrlC)
		return
	}
	_, _ = tunnel.Copy(f.stdin, input) // A command need not read all its input.
	_ = f.stdin.Close()
}

func (f *commandFiles) resize(size tunnel.Size) {
	if f.isTerminal {
		_ = withFD(f.stdin, func(fd int) error { return setTerminalSize(fd, size) })
	}
}
