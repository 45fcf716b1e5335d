//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

const (
	ctrlC = 0x03
	ctrlD = 0x04
)

const ptyOpenFlags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC

// openPTY opens a pseudo-terminal. The slave is a blocking descriptor for the command.
func openPTY(spec tunnel.Terminal) (master *os.File, slave int, err error) {
	masterFD, err := unix.Open("/dev/ptmx", ptyOpenFlags, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("open a terminal: %w", err)
	}
	slave, err = openSlave(masterFD, spec)
	if err != nil {
		_ = unix.Close(masterFD)
		return nil, 0, fmt.Errorf("set up a terminal: %w", err)
	}
	return newPollableFile(masterFD, "terminal"), slave, nil
}

// openSlave unlocks and configures a new pseudo-terminal, and opens its slave.
func openSlave(masterFD int, spec tunnel.Terminal) (int, error) {
	number, err := unix.IoctlGetUint32(masterFD, unix.TIOCGPTN)
	if err != nil {
		return 0, err
	}
	if err := unix.IoctlSetPointerInt(masterFD, unix.TIOCSPTLCK, 0); err != nil {
		return 0, err
	}
	if err := configureTerminal(masterFD, spec); err != nil {
		return 0, err
	}
	return unix.Open("/dev/pts/"+strconv.Itoa(int(number)), ptyOpenFlags, 0)
}

func configureTerminal(fd int, spec tunnel.Terminal) error {
	mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return err
	}
	mode.Iflag |= unix.IUTF8
	if !spec.Echo {
		mode.Lflag &^= unix.ECHO
	}
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, mode); err != nil {
		return err
	}
	return setTerminalSize(fd, spec.Size)
}

func setTerminalSize(fd int, size tunnel.Size) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
}

// copyToTerminal copies input to a terminal, and calls onCtrlC before it writes data that contains
// that key. A terminal cannot be half-closed, so the end of the input is typed as Ctrl-D.
func copyToTerminal(terminal io.Writer, input io.Reader, onCtrlC func()) {
	atLineStart := true
	buffer := make([]byte, 4096)
	for {
		n, readErr := input.Read(buffer)
		data := buffer[:n]
		if slices.Contains(data, ctrlC) {
			onCtrlC()
		}
		if n > 0 {
			if _, err := terminal.Write(data); err != nil {
				return
			}
			atLineStart = bytes.HasSuffix(data, []byte("\n"))
		}
		if readErr != nil {
			break
		}
	}
	eof := []byte{ctrlD}
	if !atLineStart {
		eof = append(eof, ctrlD) // In the middle of a line, the first Ctrl-D only completes the line.
	}
	_, _ = terminal.Write(eof)
}

// ignoresInterrupt reports whether Ctrl-C would send SIGINT to pid, which would ignore it. That is not
// true of a shell or an editor that uses the key: it catches the signal, or turns it off in the terminal.
func ignoresInterrupt(terminal *os.File, pid int) bool {
	if !ctrlCSignalsGroup(terminal, pid) {
		return false
	}
	ignoredSignals, _ := strconv.ParseUint(fieldValue(readProcFile(pid, "status"), "SigIgn:"), 16, 64)
	return ignoredSignals&(1<<(unix.SIGINT-1)) != 0
}

// ctrlCSignalsGroup reports whether the terminal turns Ctrl-C into a signal, and has group in the foreground.
func ctrlCSignalsGroup(terminal *os.File, group int) bool {
	signals := false
	_ = withFD(terminal, func(fd int) error {
		mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		if err != nil {
			return err
		}
		foreground, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
		if err != nil {
			return err
		}
		signals = mode.Lflag&unix.ISIG != 0 && int(foreground) == group
		return nil
	})
	return signals
}
