//go:build linux

package main

import (
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// commandFiles holds both ends of a command's stdin, stdout and stderr, and of its other descriptors.
type commandFiles struct {
	// childStdio holds the command's ends. One descriptor may appear several times.
	childStdio [3]int
	// childEnds holds each of the command's ends once.
	childEnds []int

	// These are our ends. On a terminal, stdin and stdout are the same file. stderr is nil if it is merged.
	stdin, stdout, stderr *os.File
	isTerminal            bool

	// childExtras holds the command's end for each of tunnel.Exec.Descriptors.
	childExtras []int
	// descriptors are those among them that have a pipe of their own.
	descriptors []*descriptor
}

func openCommandFiles(spec tunnel.Exec, descriptors *descriptorTable) (*commandFiles, error) {
	f := &commandFiles{isTerminal: spec.Terminal != nil}
	err := f.open(spec)
	if err == nil {
		err = f.claimDescriptors(spec.Descriptors, descriptors)
	}
	if err != nil {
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

// openPipe creates a pipe for one of the command's standard descriptors, and returns our end.
func (f *commandFiles) openPipe(childFD int) (*os.File, error) {
	ourEnd, childEnd, err := openCommandPipe(childFD == unix.Stdin)
	if err != nil {
		return nil, err
	}
	f.childStdio[childFD] = childEnd
	f.childEnds = append(f.childEnds, childEnd)
	return ourEnd, nil
}

// openCommandPipe creates a pipe. Only our end is non-blocking, because few programs expect that of their descriptors.
func openCommandPipe(childReads bool) (ourEnd *os.File, childEnd int, err error) {
	var ends [2]int // The first end reads, and the second writes.
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, err
	}
	enlargePipe(ends[0])
	if childReads {
		return newPollableFile(ends[1], "pipe"), ends[0], nil
	}
	return newPollableFile(ends[0], "pipe"), ends[1], nil
}

// childFiles returns the command's ends in the order in which a shim expects them.
func (f *commandFiles) childFiles() []int { return slices.Concat(f.childStdio[:], f.childExtras) }

// closeChildEnds closes our copies of the command's ends, so that its outputs end when it does.
func (f *commandFiles) closeChildEnds() {
	for _, fd := range f.childEnds {
		_ = unix.Close(fd)
	}
	for _, d := range f.descriptors {
		_ = d.childEnd.Close()
	}
}

// close closes our ends.
func (f *commandFiles) close() {
	for _, file := range []*os.File{f.stdin, f.stdout, f.stderr} {
		_ = file.Close()
	}
	for _, d := range f.descriptors {
		_ = d.file.Close()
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
