//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// process is init's view of a command and its keeper.
type process struct {
	reaper     *reaper
	channel    *os.File
	pid        int
	keeper     int
	keeperExit <-chan unix.WaitStatus
	// orphanExit is used only if the workload kills the keeper.
	orphanExit <-chan unix.WaitStatus
}

func (s *server) start(spec tunnel.Exec, childFiles [3]int) (*process, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	p := &process{reaper: s.reaper, channel: pollable(pair[0], "keeper")}

	s.reaper.Lock()
	defer s.reaper.Unlock()
	p.keeper, err = syscall.ForkExec(s.self, []string{s.self, keeperRole}, &syscall.ProcAttr{
		Env: []string{"GOMAXPROCS=1"},
		// Its own stdio is our stderr, which no tunnel uses.
		Files: []uintptr{2, 2, 2, uintptr(pair[1]), uintptr(childFiles[0]), uintptr(childFiles[1]), uintptr(childFiles[2])},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal != nil, Ctty: keeperStdin},
	})
	_ = unix.Close(pair[1])
	if err == nil {
		p.keeperExit = s.reaper.watch(p.keeper, true)
		p.pid, err = p.handOver(spec)
	}
	if err != nil {
		_ = p.channel.Close()
		return nil, fmt.Errorf("cannot start a process, perhaps for the process or memory limit: %w", err)
	}
	p.orphanExit = s.reaper.watch(p.pid, false)
	return p, nil
}

// handOver gives the keeper its command, and returns the command's pid.
func (p *process) handOver(spec tunnel.Exec) (int, error) {
	if err := tunnel.WriteFrame(p.channel, spec, tunnel.MaxRequestFrame); err != nil {
		return 0, err
	}
	for {
		// The reaper is locked out, so a keeper that was stopped is ours to resume.
		_ = p.channel.SetReadDeadline(time.Now().Add(time.Second))
		first, err := tunnel.ReadFrame[report](p.channel, tunnel.MaxFrame)
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = unix.Kill(p.keeper, unix.SIGCONT)
		case err != nil:
			return 0, err
		case first.Failure != nil:
			return 0, first.Failure
		default:
			return first.Pid, p.channel.SetReadDeadline(time.Time{})
		}
	}
}

// wait returns the command's exit status, and calls stopped for each stop.
func (p *process) wait(stopped func()) (unix.WaitStatus, error) {
	defer p.channel.Close()
	defer p.reaper.forget(p.pid, p.orphanExit)
	for {
		r, err := tunnel.ReadFrame[report](p.channel, tunnel.MaxFrame)
		if err != nil {
			return p.waitAsOrphan()
		}
		if !r.Status.Stopped() {
			return r.Status, nil
		}
		stopped()
	}
}

func (p *process) waitAsOrphan() (unix.WaitStatus, error) {
	p.reaper.Lock()
	lost := len(p.orphanExit) == 0 && unix.Kill(p.pid, 0) != nil
	p.reaper.Unlock()
	if lost {
		return 0, errors.New("the command's exit status was lost, because its parent process was killed")
	}
	return <-p.orphanExit, nil
}

// signal sends sig to the command's process group.
func (p *process) signal(sig unix.Signal) {
	if unix.Kill(-p.pid, sig) != nil {
		_ = unix.Kill(p.pid, sig) // it has joined another group
	}
	if sig == unix.SIGTERM || sig == unix.SIGHUP {
		p.signal(unix.SIGCONT) // a stopped process could not act on them
	}
}

// disown hands what the command left running to init, and so frees its keeper's threads.
func (p *process) disown() {
	p.reaper.Lock()
	defer p.reaper.Unlock()
	if len(p.keeperExit) == 0 {
		_ = unix.Kill(p.keeper, unix.SIGKILL)
	}
}

// warn gives the tree a moment to obey TERM. In a sandbox that goes on, a git that
// is killed outright leaves its lock for the next command.
func (p *process) warn() {
	if len(p.keeperExit) > 0 {
		return
	}
	for _, pid := range descendants(p.keeper) {
		_ = unix.Kill(pid, unix.SIGTERM)
	}
	for deadline := time.Now().Add(250 * time.Millisecond); len(p.keeperExit) == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// killTree kills the command and all it started. It repeats until the keeper
// has run out of children, since they may fork while we look.
func (p *process) killTree() {
	_ = unix.Kill(-p.pid, unix.SIGKILL)
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); {
		if len(p.keeperExit) > 0 {
			return
		}
		tree := descendants(p.keeper)
		if len(tree) == 0 {
			return
		}
		for _, pid := range tree {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}

func descendants(root int) []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			parent := parentOf(pid)
			children[parent] = append(children[parent], pid)
		}
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
		delete(children, tree[i]) // reused pids could otherwise form a cycle
	}
	return tree[1:]
}

// killDescendants reports whether all have gone. They may fork while we look.
func killDescendants() bool {
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		tree := descendants(os.Getpid())
		if len(tree) == 0 {
			return true
		}
		for _, pid := range tree {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	return false
}

// statFields returns the fields of a process's stat file that follow its name, which
// may hold anything. They start with its state and its parent.
func statFields(pid int) [][]byte {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

// hasExited reports whether a process is gone, or is a zombie with no thread that still runs.
func hasExited(pid int) bool {
	const threadsField = 17
	fields := statFields(pid)
	if len(fields) <= threadsField {
		return errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	}
	return string(fields[0]) == "Z" && string(fields[threadsField]) == "1"
}

func parentOf(pid int) int {
	fields := statFields(pid)
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
