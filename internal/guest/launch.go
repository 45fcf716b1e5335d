//go:build linux

package main

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// runLaunch signals the shell that waits as PID 1, which then replaces itself
// with init. Once init listens, runLaunch prints which addresses can be reached.
func runLaunch(socket string, addresses []string) error {
	signalShell := func() { _ = unix.Kill(1, unix.SIGUSR1) }
	if err := waitForInit(socket, signalShell); err != nil {
		return err
	}
	return printReachable(addresses)
}

// runEnsureInit starts a lingering init if none is listening, and then acts as a relay to it. It is for a
// machine that has its own PID 1. If two callers race, one of the two inits fails to listen and exits.
func runEnsureInit(socket string, idleTimeout time.Duration, lingerArgs []string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	startInit := sync.OnceFunc(func() {
		command := exec.Command(executable, append([]string{"init", socket, "linger"}, lingerArgs...)...)
		command.Dir = "/"
		// Init gets its own session, because it must outlive this relay.
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = command.Start() // If this fails, waitForInit times out.
	})
	if err := waitForInit(socket, startInit); err != nil {
		return err
	}
	return runRelay(socket, idleTimeout)
}

// waitForInit waits until init accepts a connection. It calls start after each failed attempt.
func waitForInit(socket string, start func()) error {
	conn, err := dialInit(socket, start)
	if err != nil {
		return err
	}
	_ = conn.Close()
	return nil
}
