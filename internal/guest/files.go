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
	child    [3]int
	childFDs []int // child without repeats
	// Our ends. On a terminal, stdin and stdout are one file; stderr is nil if merged.
	stdin, stdout, stderr *os.File
	terminal              bool
}

func openFiles(spec tunnel.Exec) (*commandFiles, error) {
	f := &commandFiles{terminal: spec.Terminal != nil}
	if err := f.open(spec); err != nil {
		f.closeChild()
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *commandFiles) open(spec tunnel.Exec) (err error) {
	if f.terminal {
		if f.stdin, f.child[0], err = openTerminal(*spec.Terminal); err != nil {
			return err
		}
		f.childFDs = append(f.childFDs, f.child[0])
		f.stdout, f.child[1] = f.stdin, f.child[0]
	} else {
		if f.stdin, err = f.pipe(0); err != nil {
			return err
		}
		if f.stdout, err = f.pipe(1); err != nil {
			return err
		}
	}
	f.child[2] = f.child[1]
	if !spec.MergeStderr {
		f.stderr, err = f.pipe(2)
	}
	return err
}

// pipe makes the child's descriptor fd, and returns our end. Only ours is
// non-blocking: few programs expect that of their stdio.
func (f *commandFiles) pipe(fd int) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	ours, theirs := ends[0], ends[1]
	if fd == 0 {
		ours, theirs = theirs, ours
	}
	widen(ours)
	f.child[fd] = theirs
	f.childFDs = append(f.childFDs, theirs)
	return pollable(ours, "pipe"), nil
}

func (f *commandFiles) closeChild() {
	for _, fd := range f.childFDs {
		_ = unix.Close(fd)
	}
}

func (f *commandFiles) close() {
	for _, file := range []*os.File{f.stdin, f.stdout, f.stderr} {
		_ = file.Close()
	}
}

// closeAfter is close that first waits, in the background, for any done.
func (f *commandFiles) closeAfter(done <-chan struct{}) {
	if done == nil {
		f.close()
		return
	}
	go func() {
		<-done
		f.close()
	}()
}

// feed copies input to the command, and then passes its end on. On a terminal,
// ctrlC is called before that key is typed.
func (f *commandFiles) feed(input io.Reader, ctrlC func()) {
	if f.terminal {
		typeInto(f.stdin, input, ctrlC)
		return
	}
	_, _ = tunnel.Copy(f.stdin, input) // a command need not read it all
	_ = f.stdin.Close()
}

func (f *commandFiles) resize(size tunnel.Size) {
	if f.terminal {
		_ = control(f.stdin, func(fd int) error { return setSize(fd, size) })
	}
}
