//go:build linux

package main

import (
	"errors"
	"net"
	"os"
	"time"

	"parallel-cc/internal/tunnel"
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
	file, err := tunnel.ReceiveFile(conn)
	if err != nil {
		return nil, err
	}
	return listenerFromFile(file)
}

// listenerFromFile replaces a descriptor by a duplicate that commands do not inherit.
func listenerFromFile(file *os.File) (net.Listener, error) {
	listener, err := net.FileListener(file)
	closeErr := file.Close()
	return listener, errors.Join(err, closeErr)
}

// allowAll approves each connection to a listener that only the host can reach.
func allowAll(net.Conn) bool { return true }
