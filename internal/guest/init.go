//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// All of init's I/O on pipes and sockets is non-blocking, so it needs threads
// only for its one processor and for calls that wait on a disk.
const initSpareThreads = 4

// server holds what the tunnels of one sandbox share.
type server struct {
	self   string // path of this program
	reaper *reaper
	// tunnels counts those that are open, and working those of them that have run a command.
	tunnels, working atomic.Int64
	// stopping is set once a lease has run out.
	stopping atomic.Bool
	// lingering is nil where the files outlast init.
	lingering *lingering
	mounts    mountWatcher
}

// link holds what belongs to one tunnel.
type link struct {
	*server
	// listeners maps a tunnel.Socket to its *heldSocket.
	listeners sync.Map
	mu        sync.Mutex
	leases    []tunnel.Lease
	worked    bool
}

func newServer(linger *lingering) (*server, error) {
	runtime.GOMAXPROCS(1)
	// The image's variables are meant for the workload's runtime, not for ours.
	debug.SetGCPercent(100)
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return &server{self: self, reaper: startReaper(), lingering: linger}, survive(initSpareThreads)
}

// runServe inherits a listener that only the host can reach, and a lock to hold for as long as it lives.
func runServe(keep bool) error {
	const listenerFD, lockFD = 3, 4
	closeInherited(lockFD)
	unix.CloseOnExec(lockFD)
	inherited := os.NewFile(listenerFD, "listener")
	listener, err := net.FileListener(inherited)
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	s, err := newServer(nil)
	if err != nil {
		return err
	}
	if keep {
		return s.accept(listener, func(net.Conn) bool { return true })
	}
	first, err := listener.Accept()
	if err != nil {
		return err
	}
	go func() { _ = s.accept(listener, func(net.Conn) bool { return true }) }() // ends with the process
	return s.serve(first, false)
}

// closeInherited closes what the user's shell had open above a descriptor, such as a file or a socket of the host.
func closeInherited(last int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > last && flags&unix.FD_CLOEXEC == 0 { // unlike the runtime's own
			_ = unix.Close(fd)
		}
	}
}

// runInit ends with the tunnel that first opens, or never if that is nil.
func runInit(socket string, first func() io.ReadWriteCloser, linger *lingering) error {
	s, err := newServer(linger)
	if err != nil {
		return err
	}
	if linger != nil {
		orders, err := net.ListenUnix("unix", socketAddress(socket+orderSuffix))
		if err != nil {
			return err
		}
		go linger.takeOrders(orders)
	}
	listener, err := net.ListenUnix("unix", socketAddress(socket))
	if err != nil {
		return err
	}
	if first == nil {
		return s.accept(listener, fromThisSandbox)
	}
	go func() { _ = s.accept(listener, fromThisSandbox) }() // ends with the process
	// As PID 1, our exit ends every process, and sooner than we could.
	return s.serve(first(), os.Getpid() != 1)
}

func dialOrStdio(path string) io.ReadWriteCloser {
	if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path}); err == nil {
		return conn
	}
	return newStdio()
}

// socketAddress is abstract, so the workload has no file that it could delete.
func socketAddress(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@" + name}
}

func (s *server) accept(listener net.Listener, admits func(net.Conn) bool) error {
	for {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return err
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of memory or descriptors, for now
		case !admits(conn):
			_ = conn.Close()
		default:
			go func() { _ = s.serve(conn, true) }() // ends with the relay
		}
	}
}

// fromThisSandbox matters on the host's network, where every process of the
// machine can reach an abstract socket. Those outside our namespace have no pid.
func fromThisSandbox(conn net.Conn) bool {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return false
	}
	inside := false
	_ = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		inside = err == nil && peer.Pid != 0 && int(peer.Uid) == os.Getuid()
	})
	return inside
}

// serve answers the calls of one tunnel, until it ends. With tidy, it then
// waits for the tunnel's processes to be killed.
func (s *server) serve(conn io.ReadWriteCloser, tidy bool) error {
	t, err := tunnel.Guest(conn)
	if err != nil {
		return fmt.Errorf("open the tunnel: %w", err)
	}
	l := &link{server: s}
	if s.tunnels.Add(1); s.lingering != nil {
		s.lingering.opened(conn)
		defer s.lingering.closed(conn)
	}
	var calls sync.WaitGroup
	for {
		call, err := t.Accept()
		if err != nil {
			break
		}
		calls.Go(func() { l.answer(call) })
	}
	s.tunnels.Add(-1)
	l.endLeases()
	if tidy {
		_ = t.Close()
		calls.Wait()
	}
	return nil
}

func (l *link) answer(call *tunnel.Call) {
	defer call.Close()
	var done tunnel.Done
	var err error
	switch request := call.Request; {
	case request.Exec != nil:
		l.noteWork()
		done, err = l.execute(call)
	case request.Upload != nil:
		err = unpack(call.Pipes[0], *request.Upload)
	case request.Download != nil:
		done.Sent[0], err = pack(call.Pipes[0], string(request.Download.Path))
	case request.List != nil:
		done.Sent[0], err = list(call.Pipes[0], *request.List)
	case request.Fetch != nil:
		done.Sent[0], err = fetch(call.Pipes[0], string(request.Fetch.Path))
	case request.Remove != nil:
		err = remove(call.Pipes[0], string(request.Remove.Path))
	case request.Swap != nil:
		err = swap(call.Pipes[0], *request.Swap)
	case request.Examine != nil:
		done.Sent[0], err = l.examine(call.Pipes[0], *request.Examine)
	case request.Lease != nil:
		err = l.lease(*request.Lease)
	case request.Listen != nil:
		err = l.listen(call)
	case request.Accept != nil || request.Connect != 0:
		if err = l.carry(call); err == nil {
			return // the call has become a connection, which has no last event
		}
	default:
		err = errors.New("the guest does not know this request")
	}
	last := tunnel.Event{Done: &done}
	if err != nil {
		last = tunnel.Event{Failure: asFailure(err)}
	}
	_ = call.SendEvent(last) // fails only if nobody is left to tell
}

func asFailure(err error) *tunnel.Failure {
	failure, ok := errors.AsType[*tunnel.Failure](err)
	if !ok {
		failure = &tunnel.Failure{Reason: tunnel.Other, Message: err.Error()}
	}
	// A message may quote an argument of any length, and must fit in a frame.
	failure.Message = failure.Message[:min(len(failure.Message), 4096)]
	return failure
}
