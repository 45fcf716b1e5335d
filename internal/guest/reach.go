//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// serviceAddress stands for the address that Kubernetes gives each pod for its API.
const serviceAddress = "$KUBERNETES_SERVICE"

// printReachable gives a back end the arguments of runCutoff: how long an answer takes, and which addresses give one.
func printReachable(addresses []string) error {
	const patience, afterFirst = 5 * time.Second, 100 * time.Millisecond
	targets := resolve(addresses)
	began := time.Now()
	open := knock(targets, patience, afterFirst)
	if _, err := fmt.Println(time.Since(began).Round(time.Millisecond)); err != nil {
		return err
	}
	return printAll(open)
}

// runCutoff waits until none of the addresses can be reached, and prints those that still can if it gives up.
func runCutoff(answerTime string, addresses []string) error {
	const patience, quietRounds = 10 * time.Second, 2 // the second allows for a lost packet
	usual, _ := time.ParseDuration(answerTime)
	silence := max(150*time.Millisecond, 3*usual)
	targets := resolve(addresses)
	if len(targets) == 0 {
		return fmt.Errorf("none of %q is an address to check", addresses)
	}
	for deadline, quiet := time.Now().Add(patience), 0; quiet < quietRounds; quiet++ {
		if open := knock(targets, silence, 0); len(open) > 0 {
			if quiet = -1; time.Now().After(deadline) {
				return printAll(open)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

func printAll(addresses []netip.AddrPort) (err error) {
	for i := 0; i < len(addresses) && err == nil; i++ {
		_, err = fmt.Println(addresses[i])
	}
	return err
}

func resolve(addresses []string) (targets []netip.AddrPort) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, address := range addresses {
		if address == serviceAddress {
			address = net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
		}
		host, portText, _ := net.SplitHostPort(address)
		port, _ := strconv.ParseUint(portText, 10, 16)
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		for _, ip := range found {
			if ip = ip.Unmap(); !ip.IsLoopback() && port != 0 {
				targets = append(targets, netip.AddrPortFrom(ip, uint16(port)))
			}
		}
	}
	return targets
}

// knock returns the addresses that take a connection. It asks the kernel after
// the wait, so a process that was starved of CPU cannot mistake that for silence.
func knock(targets []netip.AddrPort, patience, afterFirst time.Duration) (open []netip.AddrPort) {
	sockets := make([]int, len(targets))
	for i, target := range targets {
		family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: target.Addr().As16(), Port: int(target.Port())})
		if target.Addr().Is4() {
			family, address = unix.AF_INET, &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())}
		}
		sockets[i], _ = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		defer unix.Close(sockets[i])
		_ = unix.Connect(sockets[i], address) // whether it has a peer tells the rest
	}
	for deadline := time.Now().Add(patience); len(open) < len(targets); time.Sleep(2 * time.Millisecond) {
		isLast := time.Now().After(deadline)
		for i, target := range targets {
			if _, err := unix.Getpeername(sockets[i]); err == nil && !slices.Contains(open, target) {
				if open = append(open, target); len(open) == 1 {
					deadline = time.Now().Add(afterFirst)
				}
			}
		}
		if isLast {
			break
		}
	}
	return open
}
