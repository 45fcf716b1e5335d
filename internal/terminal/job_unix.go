//go:build unix

package terminal

import (
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

// wholeProcessGroup is the pid with which kill(2) signals every process in the caller's group.
const wholeProcessGroup = 0

// UnderJobControl reports whether a shell runs this process as a job. If the process group leads its terminal session,
// as under `ssh -t` or tmux, there is no shell to resume it after a stop.
func UnderJobControl() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != processGroup()
}

// StopJob stops the whole job, as Ctrl-Z would have done if the terminal had not been in raw mode.
func StopJob() { _ = unix.Kill(wholeProcessGroup, unix.SIGTSTP) }

// StopSelf stops this process. The process receives SIGCONT when it runs again.
func StopSelf() { _ = unix.Kill(os.Getpid(), unix.SIGSTOP) }

// PassOnInterrupt raises the SIGINT of a Ctrl-C that this process has already handled.
//
// With killSelf, this process dies of the signal. That matters because a shell abandons a loop or a script if its child
// died of SIGINT, but not if the child exited with code 130. With signalJob, the rest of the job gets the signal that
// raw mode withheld from it. The call does nothing unless this process is in the foreground of a shell's terminal.
func PassOnInterrupt(killSelf, signalJob bool) {
	if !inForegroundOfShell() {
		return
	}
	signal.Reset(unix.SIGINT)
	if !killSelf {
		signal.Ignore(unix.SIGINT)
	}
	target := os.Getpid()
	if signalJob {
		target = wholeProcessGroup
	}
	_ = unix.Kill(target, unix.SIGINT)
	if killSelf {
		// Another thread may receive the signal, so this thread must not exit normally before that happens.
		time.Sleep(100 * time.Millisecond)
	}
}

// inForegroundOfShell reports whether this process is in the foreground of a controlling terminal whose session is led
// by another process.
func inForegroundOfShell() bool {
	tty, err := openControllingTerminal(unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	session, _ := unix.Getsid(0)
	return session != os.Getpid() && inForeground(tty)
}

// inForeground reports whether this process is in the foreground job of a terminal. It also returns true for a terminal
// other than the controlling terminal, since job control does not apply there.
func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	if err != nil {
		return true
	}
	// The kernel fills in only 32 bits.
	return int(int32(group)) == processGroup()
}

func processGroup() int {
	group, _ := unix.Getpgid(0)
	return group
}
