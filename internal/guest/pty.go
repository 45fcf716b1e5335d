//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

func openTerminal(spec tunnel.Terminal) (master *os.File, slave int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("open a terminal: %w", err)
	}
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), configure(fd, spec)); err == nil {
		slave, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, 0, fmt.Errorf("set up a terminal: %w", err)
	}
	return pollable(fd, "terminal"), slave, nil
}

func configure(fd int, spec tunnel.Terminal) error {
	mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return err
	}
	mode.Iflag |= unix.IUTF8
	if !spec.Echo {
		mode.Lflag &^= unix.ECHO
	}
	return errors.Join(unix.IoctlSetTermios(fd, unix.TCSETS, mode), setSize(fd, spec.Size))
}

func setSize(fd int, size tunnel.Size) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
}

// control runs use on file's descriptor. File.Fd would make it blocking.
func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

// typeInto copies input to a terminal. A terminal cannot be half closed, so
// the end of the input is typed, as Ctrl-D.
func typeInto(terminal io.Writer, input io.Reader, ctrlC func()) {
	const ctrlD = "\x04"
	end := ctrlD
	buf := make([]byte, 4096)
	for {
		n, readErr := input.Read(buf)
		if bytes.IndexByte(buf[:n], 3) >= 0 {
			ctrlC()
		}
		if n > 0 {
			if _, err := terminal.Write(buf[:n]); err != nil {
				return
			}
			end = ctrlD
			if !bytes.HasSuffix(buf[:n], []byte("\n")) {
				end += ctrlD // the first only completes the line
			}
		}
		if readErr != nil {
			_, _ = io.WriteString(terminal, end)
			return
		}
	}
}

// ignoresInterrupt reports whether Ctrl-C would send SIGINT to pid, in vain. A
// shell or an editor, which uses the key, catches the signal or turns it off.
func ignoresInterrupt(terminal *os.File, pid int) (ignores bool) {
	_ = control(terminal, func(fd int) error {
		mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		group, _ := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
		ignored, _ := strconv.ParseUint(field(string(status), "SigIgn:"), 16, 64)
		ignores = err == nil && mode.Lflag&unix.ISIG != 0 && int(group) == pid && ignored&(1<<(unix.SIGINT-1)) != 0
		return nil
	})
	return ignores
}
