package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	. "parallel-cc/internal/test/testrig"
)

// console is a command that runs on a pseudo-terminal. Typed scripts split the words that a test waits for, as in
// re""ady, so that the terminal's echo of the typing does not match.
type console struct {
	*job
	master, slave *os.File
	// screen is everything that was written to the terminal.
	screen Buffer
	// seen is the offset in screen of the end of the last match of expect.
	seen int
	// original holds the terminal's settings from before the command started.
	original unix.Termios
}

// onTerminal starts a command on a new terminal of 30 rows and 200 columns.
func (f *fixture) onTerminal(command *exec.Cmd) *console {
	f.Helper()
	blocking, slave, err := pty.Open()
	Must(f, err)
	Must(f, pty.Setsize(slave, &pty.Winsize{Rows: 30, Cols: 200}))
	// The master is made non-blocking. Otherwise a pending read would keep it open, and closing it would not hang up.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	Must(f, err)
	Must(f, unix.SetNonblock(fd, true))
	Must(f, blocking.Close())
	c := &console{master: os.NewFile(uintptr(fd), "master"), slave: slave}
	f.Cleanup(func() {
		_ = c.master.Close()
		_ = slave.Close()
	})
	command.Stdin = slave
	command.Stdout = slave
	command.Stderr = slave
	command.SysProcAttr.Setctty = true
	c.original = c.mode()
	c.job = f.start(command)
	go func() { _, _ = io.Copy(&c.screen, c.master) }()
	return c
}

// interactiveShell starts bash on a new terminal, and waits for its prompt, "host$ ".
func (f *fixture) interactiveShell() *console {
	f.Helper()
	f.setenv("PS1=host$ ")
	c := f.onTerminal(f.command("bash", "--norc", "--noediting", "-i"))
	c.expect("host$ ")
	return c
}

// mode returns the terminal's settings, or the zero value if they cannot be read.
func (c *console) mode() unix.Termios {
	mode, err := unix.IoctlGetTermios(int(c.slave.Fd()), unix.TCGETS)
	if err != nil {
		return unix.Termios{}
	}
	return *mode
}

// isRaw reports whether the terminal is in raw mode.
func (c *console) isRaw() bool { return c.mode().Lflag&unix.ICANON == 0 }

// assertRestored checks that the terminal has the settings that it had before the command started.
func (c *console) assertRestored() {
	c.t.Helper()
	Equal(c.t, "the terminal's mode", c.mode(), c.original)
}

// press types keys on the terminal.
func (c *console) press(keys string) {
	_, err := io.WriteString(c.master, keys)
	Must(c.t, err)
}

// expect waits for text to appear on the screen after the previous match.
func (c *console) expect(text string) {
	c.t.Helper()
	at := -1
	defer func() {
		if at < 0 {
			c.t.Logf("the screen: %q", &c.screen)
		}
	}()
	Eventually(c.t, text, func() bool {
		at = strings.Index(c.screen.String()[c.seen:], text)
		return at >= 0
	})
	c.seen += at + len(text)
}
