//go:build linux

package main

import (
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// initOptions says where init's tunnels come from, and when it ends.
type initOptions struct {
	// ownsTunnel means that init opens the first tunnel itself, and exits when that tunnel ends.
	ownsTunnel bool
	// hostSocket, if set, is the path of a socket to try for that tunnel before stdio. If init does not own a
	// tunnel, it asks that socket for a listener.
	hostSocket string
	// linger is nil unless the sandbox's files would be lost when init exits.
	linger *lingerOptions
}

// parseInitOptions parses the arguments that follow `init SOCKET`.
func parseInitOptions(args []string) (initOptions, error) {
	switch {
	case len(args) == 0:
		return initOptions{ownsTunnel: true}, nil
	case len(args) == 2 && args[0] == "via":
		return initOptions{ownsTunnel: true, hostSocket: args[1]}, nil
	case len(args) == 1 && args[0] == "keep":
		return initOptions{}, nil
	case len(args) == 3 && args[0] == "keep" && args[1] == "via":
		return initOptions{hostSocket: args[2]}, nil
	case len(args) >= 2 && args[0] == "linger":
		grace, err := time.ParseDuration(args[1])
		if err != nil {
			return initOptions{}, errUsage
		}
		return initOptions{linger: &lingerOptions{grace: grace, keep: len(args) > 2}}, nil
	default:
		return initOptions{}, errUsage
	}
}

// runInit serves the relays that connect to socket, and a first tunnel of its own if args ask for one.
func runInit(socket string, args []string) error {
	args, err := prepareFiles(args)
	if err != nil {
		return err
	}
	options, err := parseInitOptions(args)
	if err != nil {
		return err
	}
	s, err := newServer()
	if err != nil {
		return err
	}
	if options.linger != nil {
		s.linger = newLingerTracker(*options.linger)
		if err := startControlServer(socket, s.linger); err != nil {
			return err
		}
	}
	if !options.ownsTunnel && options.hostSocket != "" {
		// This comes before any relay is accepted, so that no command can be there to take the listener.
		s.acceptFromHost(options.hostSocket)
	}
	listener, err := net.ListenUnix("unix", abstractAddress(socket))
	if err != nil {
		return err
	}
	if !options.ownsTunnel {
		return s.acceptTunnels(listener, isFromThisSandbox)
	}
	go func() { _ = s.acceptTunnels(listener, isFromThisSandbox) }() // It ends with the process.

	// When PID 1 exits, the kernel kills every other process sooner than we could.
	waitForCalls := os.Getpid() != 1
	return s.serveTunnel(connectToHost(options.hostSocket), waitForCalls)
}

// acceptFromHost serves tunnels from a listener that the host hands over. If there is none, the host uses relays.
func (s *server) acceptFromHost(socketPath string) {
	listener, err := receiveHostListener(socketPath)
	if err != nil {
		return
	}
	go func() { _ = s.acceptTunnels(listener, allowAll) }() // It ends with the process.
}

// runTemporaryInit runs init in a container of the user's own, where it must leave no file behind.
func runTemporaryInit(socket string) error {
	defer os.Remove(os.Args[0])
	return runInit(socket, nil)
}

// connectToHost connects to the host's socket. It falls back to stdio if there is no such socket, or it refuses.
func connectToHost(socketPath string) io.ReadWriteCloser {
	if socketPath == "" {
		return newStdioConn()
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if err != nil {
		return newStdioConn()
	}
	return conn
}

// abstractAddress returns the address of one of init's sockets. It is in the
// abstract namespace, so that there is no file for the workload to delete.
func abstractAddress(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@" + name}
}

// isFromThisSandbox reports whether the peer of a Unix connection runs in this sandbox, as our user.
// If the sandbox shares the host's network, every process of the machine can reach an abstract
// socket. The kernel reports pid 0 for a peer outside our PID namespace.
func isFromThisSandbox(conn net.Conn) bool {
	var peer *unix.Ucred
	err := withFD(conn.(*net.UnixConn), func(fd int) (err error) {
		peer, err = unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		return err
	})
	return err == nil && peer.Pid != 0 && int(peer.Uid) == os.Getuid()
}
