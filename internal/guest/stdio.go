//go:build linux

package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// stdio is this process's stdin and stdout as one connection.
type stdio struct{ in, out *os.File }

func newStdio() stdio {
	widen(0)
	widen(1)
	return stdio{pollable(0, "stdin"), pollable(1, "stdout")}
}

func (s stdio) Read(p []byte) (int, error)  { return s.in.Read(p) }
func (s stdio) Write(p []byte) (int, error) { return s.out.Write(p) }
func (s stdio) Close() error                { return errors.Join(s.in.Close(), s.out.Close()) }

// pollable wraps fd so that waiting on it costs no thread and Close interrupts it.
func pollable(fd int, name string) *os.File {
	_ = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), name)
}

// widen enlarges a pipe, so that bulk data takes fewer context switches. It is
// best effort. The size is modest because once a user's pipes add up to 64 MiB,
// the kernel shrinks all their new ones, those on the host too.
func widen(fd int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 256<<10)
}
