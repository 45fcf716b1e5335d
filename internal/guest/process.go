//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// process is init's handle on a running command and its shim.
type process struct {
	reaper *reaper
	pid    int
	// orphanExit receives the command's status only if the shim was killed, so that init adopted the command.
	orphanExit <-chan unix.WaitStatus

	shimPid int
	// shimSocket carries the command to the shim, and its reports back.
	shimSocket *os.File
	// shimExit is never read. It holds a status once the shim has been reaped.
	shimExit <-chan unix.WaitStatus
	// isShimChildless is set once the shim has reported that the command and all its descendants have ended.
	isShimChildless atomic.Bool
}

// startProcess starts a shim, which starts the command with files as its stdin, stdout, stderr and
// other descriptors.
func (s *server) startProcess(spec tunnel.Exec, files []int) (*process, error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	p := &process{reaper: s.reaper, shimSocket: newPollableFile(sockets[0], shimVerb)}
	abandon := func(err error) error {
		_ = p.shimSocket.Close()
		return fmt.Errorf("cannot start a process; the sandbox may be at its process or memory limit: %w", err)
	}

	s.reaper.Lock()
	defer s.reaper.Unlock()
	p.shimPid, err = forkShim(s.executable, sockets[1], files, spec.Terminal != nil)
	_ = unix.Close(sockets[1])
	if err != nil {
		return nil, abandon(err)
	}
	p.shimExit = s.reaper.watchShim(p.shimPid)
	p.pid, err = p.sendCommand(spec)
	if err != nil {
		return nil, abandon(err)
	}
	p.orphanExit = s.reaper.watch(p.pid)
	return p, nil
}

// forkShim starts a shim in a new session, with the descriptors that runShim expects.
func forkShim(executable string, socket int, commandFiles []int, hasTerminal bool) (int, error) {
	// The shim's own stdio is our stderr, because our stdin and stdout may carry a tunnel.
	stderr := uintptr(unix.Stderr)
	files := []uintptr{stderr, stderr, stderr, uintptr(socket)}
	for _, fd := range commandFiles {
		files = append(files, uintptr(fd))
	}
	return syscall.ForkExec(executable, []string{executable, shimVerb}, &syscall.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: hasTerminal, Ctty: commandStdinFD},
	})
}

// sendCommand gives the shim its command, and returns the command's pid. The caller must hold the reaper's lock.
func (p *process) sendCommand(spec tunnel.Exec) (int, error) {
	if err := tunnel.WriteFrame(p.shimSocket, spec, tunnel.MaxRequestFrame); err != nil {
		return 0, err
	}
	for {
		_ = p.shimSocket.SetReadDeadline(time.Now().Add(time.Second))
		report, err := p.nextReport()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			// The workload may have stopped the shim, and the reaper cannot continue it while we hold the lock.
			_ = unix.Kill(p.shimPid, unix.SIGCONT)
		case err != nil:
			return 0, err
		case report.Failure != nil:
			return 0, report.Failure
		default:
			return report.Pid, p.shimSocket.SetReadDeadline(time.Time{})
		}
	}
}

func (p *process) nextReport() (shimReport, error) {
	return tunnel.ReadFrame[shimReport](p.shimSocket, tunnel.MaxFrame)
}

// wait returns the command's exit status. It calls onStop each time that a signal stops the command.
func (p *process) wait(onStop func()) (unix.WaitStatus, error) {
	defer p.shimSocket.Close()
	defer p.reaper.unwatch(p.pid, p.orphanExit)
	for {
		report, err := p.nextReport()
		if err != nil {
			return p.waitForOrphan()
		}
		if report.Status.Stopped() {
			onStop()
			continue
		}
		if last, err := p.nextReport(); err == nil {
			p.isShimChildless.Store(last.Childless)
		}
		return report.Status, nil
	}
}

// waitForOrphan returns the exit status of a command whose shim has been killed.
func (p *process) waitForOrphan() (unix.WaitStatus, error) {
	p.reaper.Lock()
	isLost := len(p.orphanExit) == 0 && unix.Kill(p.pid, 0) != nil
	p.reaper.Unlock()
	if isLost {
		return 0, errors.New("the command's exit status was lost, because its parent process was killed")
	}
	return <-p.orphanExit, nil
}

// hasShimExited reports whether the shim has been reaped. From then on, its pid may belong to another process.
func (p *process) hasShimExited() bool { return len(p.shimExit) > 0 }

// signal sends sig to the command's process group.
func (p *process) signal(sig unix.Signal) {
	if err := unix.Kill(-p.pid, sig); err != nil {
		_ = unix.Kill(p.pid, sig) // The command has moved to another group.
	}
	if sig == unix.SIGTERM || sig == unix.SIGHUP {
		p.signal(unix.SIGCONT) // A stopped process cannot act on these signals.
	}
}

// disown kills the shim, which frees its threads. Init adopts the processes that the command left running.
func (p *process) disown() {
	p.reaper.Lock()
	defer p.reaper.Unlock()
	if !p.hasShimExited() {
		_ = unix.Kill(p.shimPid, unix.SIGKILL)
	}
}

// terminateTree sends SIGTERM to the command and its descendants, and waits briefly for them to exit.
func (p *process) terminateTree() {
	if p.hasShimExited() {
		return
	}
	signalDescendants(p.shimPid, unix.SIGTERM)
	pollUntil(250*time.Millisecond, time.Millisecond, p.hasShimExited)
}

// killTree kills the command and its descendants. It repeats until the shim has
// no children left, because a process may fork between a scan and the signal.
func (p *process) killTree() {
	_ = unix.Kill(-p.pid, unix.SIGKILL)
	if p.isShimChildless.Load() {
		return // A scan of /proc would add more than a millisecond to most commands.
	}
	pollUntil(killTimeout, time.Millisecond, func() bool {
		return p.hasShimExited() || signalDescendants(p.shimPid, unix.SIGKILL) == 0
	})
}
