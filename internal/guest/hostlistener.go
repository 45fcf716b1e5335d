//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// hostListenerWait bounds the wait for a host that has been suspended while it was starting the sandbox.
const hostListenerWait = 2 * time.Second

// receiveHostListener connects to the host's socket, and receives a listener that only the host can reach.
func receiveHostListener(socketPath string) (net.Listener, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socketPath})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(hostListenerWait)); err != nil {
		return nil, err
	}
	const descriptorSize = 4
	control := make([]byte, unix.CmsgSpace(descriptorSize))
	_, length, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errNoListener, err)
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != 1 {
		return nil, errors.Join(errNoListener, err)
	}
	return listenerFromFD(fds[0])
}

var errNoListener = errors.New("the host sent no listener")

// listenerFromFD replaces a descriptor by a duplicate that commands do not inherit.
func listenerFromFD(fd int) (net.Listener, error) {
	file := os.NewFile(uintptr(fd), "listener")
	listener, err := net.FileListener(file)
	closeErr := file.Close()
	return listener, errors.Join(err, closeErr)
}

// allowAll approves each connection to a listener that only the host can reach.
func allowAll(net.Conn) bool { return true }
