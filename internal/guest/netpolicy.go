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

// kubernetesService is a placeholder for the address of the API that Kubernetes gives each pod in its environment.
const kubernetesService = "$KUBERNETES_SERVICE"

// printReachable prints how long a probe of the addresses took, and then the addresses that accepted a
// connection. The provider passes that output to waitForNetworkPolicy after it has applied a policy.
func printReachable(addresses []string) error {
	const (
		timeout        = 5 * time.Second
		waitAfterFirst = 100 * time.Millisecond
	)
	targets := resolveTargets(addresses)
	start := time.Now()
	reachable := probe(targets, timeout, waitAfterFirst)
	if _, err := fmt.Println(time.Since(start).Round(time.Millisecond)); err != nil {
		return err
	}
	return printAddresses(reachable)
}

// waitForNetworkPolicy waits until none of the addresses can be reached. If it gives up, it prints
// those that still can. usualLatency is how long a probe took before the policy was applied.
func waitForNetworkPolicy(usualLatency time.Duration, addresses []string) error {
	const (
		timeout = 10 * time.Second
		// One failed probe is not enough, because a packet may have been lost.
		requiredFailures = 2
	)
	targets := resolveTargets(addresses)
	if len(targets) == 0 {
		return fmt.Errorf("cannot test the network policy: no valid address in %q", addresses)
	}
	probeTimeout := max(150*time.Millisecond, 3*usualLatency)
	deadline := time.Now().Add(timeout)
	failures := 0
	for failures < requiredFailures {
		reachable := probe(targets, probeTimeout, 0)
		if len(reachable) == 0 {
			failures++
			continue
		}
		if time.Now().After(deadline) {
			return printAddresses(reachable)
		}
		failures = 0
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

func printAddresses(addresses []netip.AddrPort) error {
	for _, address := range addresses {
		if _, err := fmt.Println(address); err != nil {
			return err
		}
	}
	return nil
}

// resolveTargets resolves a list of HOST:PORT. It leaves out invalid
// entries, and loopback addresses, which no network policy blocks.
func resolveTargets(addresses []string) []netip.AddrPort {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	var targets []netip.AddrPort
	for _, address := range addresses {
		if address == kubernetesService {
			address = net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
		}
		host, portText, _ := net.SplitHostPort(address)
		port, _ := strconv.ParseUint(portText, 10, 16)
		ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		for _, ip := range ips {
			ip = ip.Unmap()
			if !ip.IsLoopback() && port != 0 {
				targets = append(targets, netip.AddrPortFrom(ip, uint16(port)))
			}
		}
	}
	return targets
}

// probe returns the targets that accept a TCP connection. It waits up to timeout
// for the first connection, and then up to waitAfterFirst for the others.
//
// It always asks the kernel once more after the deadline. With a dial timeout,
// a process that was starved of CPU could mistake its own delay for a blocked address.
func probe(targets []netip.AddrPort, timeout, waitAfterFirst time.Duration) []netip.AddrPort {
	sockets := make([]int, len(targets))
	for i, target := range targets {
		sockets[i] = startConnecting(target)
		defer unix.Close(sockets[i])
	}
	var reachable []netip.AddrPort
	deadline := time.Now().Add(timeout)
	for len(reachable) < len(targets) {
		isLastRound := time.Now().After(deadline)
		for i, target := range targets {
			if !isConnected(sockets[i]) || slices.Contains(reachable, target) {
				continue
			}
			if len(reachable) == 0 {
				deadline = time.Now().Add(waitAfterFirst)
			}
			reachable = append(reachable, target)
		}
		if isLastRound {
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	return reachable
}

// startConnecting returns a non-blocking socket that is connecting to target.
// It ignores errors, because isConnected then reports false.
func startConnecting(target netip.AddrPort) int {
	family, address := toSockaddr(target)
	fd, _ := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	_ = unix.Connect(fd, address)
	return fd
}

func toSockaddr(target netip.AddrPort) (family int, address unix.Sockaddr) {
	if target.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: target.Addr().As16(), Port: int(target.Port())}
}

func isConnected(fd int) bool {
	_, err := unix.Getpeername(fd)
	return err == nil
}
