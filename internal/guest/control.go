//go:build linux

package main

import (
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// A lingering init has a control socket, on which a provider can send one command without opening a
// tunnel. The workload could send them too, but would harm only itself.
const (
	controlSocketSuffix = ".orders"

	controlStopWorkload = "vacate"
	controlExit         = "exit"
)

// startControlServer listens on the control socket, and serves it until the process exits.
func startControlServer(socket string, linger *lingerTracker) error {
	listener, err := net.ListenUnix("unix", abstractAddress(socket+controlSocketSuffix))
	if err != nil {
		return err
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(acceptRetryDelay)
				continue
			}
			handleControl(conn, linger)
		}
	}()
	return nil
}

// handleControl carries out one command, and then closes conn to tell the sender so.
func handleControl(conn net.Conn, linger *lingerTracker) {
	const maxCommandSize = 16
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	command, _ := io.ReadAll(io.LimitReader(conn, maxCommandSize))
	switch string(command) {
	case controlExit:
		os.Exit(0)
	case controlStopWorkload:
		linger.stopWorkload()
	}
	_ = conn.Close()
}

// runControl sends a command to the control socket, and returns once init has carried it out.
func runControl(socket, command string) error {
	conn, err := net.DialUnix("unix", nil, abstractAddress(socket+controlSocketSuffix))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, writeErr := io.WriteString(conn, command)
	closeErr := conn.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
	return errors.Join(writeErr, closeErr)
}
