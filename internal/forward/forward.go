// Package forward makes ports of a sandbox reachable on this machine's loopback.
// The connections go through the tunnel, so the sandbox needs no network.
package forward

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

const (
	loopback = "127.0.0.1"
	// maxConnections bounds those that are open at once on one port. Further ones wait.
	maxConnections = 512
)

// Rule asks for one port.
type Rule struct {
	// Port is inside. Host is zero for any that is free.
	Host, Port uint16
	// Preferred means that Host was not named, and another will do.
	Preferred bool
}

// Parse reads [HOST:]PORT, in which both are ports.
func Parse(text string) (Rule, error) {
	invalid := hint.New(fmt.Sprintf("%.100q is not a port to forward", text),
		"write PORT, or HOSTPORT:PORT, from 1 to 65535; only TCP is forwarded, and only to "+loopback)
	text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/tcp")
	for _, address := range []string{loopback + "::", "localhost::", loopback + ":", "localhost:"} {
		text = strings.TrimPrefix(text, address)
	}
	first, second, named := strings.Cut(text, ":")
	if !named {
		second = first
	}
	host, hostErr := strconv.ParseUint(first, 10, 16)
	port, portErr := strconv.ParseUint(second, 10, 16)
	if hostErr != nil || portErr != nil || port == 0 {
		return Rule{}, invalid
	}
	return Rule{Host: uint16(host), Port: uint16(port), Preferred: !named}, nil
}

// Port is one that is forwarded.
type Port struct {
	Port     uint16 `json:"port"`
	HostPort int    `json:"hostPort"`
	URL      string `json:"url"`
}

// Set holds ports of this machine. A connection waits until they are served.
type Set struct {
	rules     []Rule
	listeners []*net.TCPListener
}

// Bind takes the ports, all or none. It returns nil for no rules.
func Bind(rules []Rule) (*Set, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	s := &Set{rules: rules, listeners: make([]*net.TCPListener, len(rules))}
	listen := func(i int, port uint16) (err error) {
		s.listeners[i], err = net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(loopback), Port: int(port)})
		return err
	}
	for _, preferred := range []bool{false, true} { // or a wish could take a port that was named
		for i, rule := range rules {
			if rule.Preferred != preferred {
				continue
			}
			err := listen(i, rule.Host)
			if err != nil && preferred {
				err = listen(i, 0)
			}
			if err != nil {
				s.Close()
				return nil, hint.With(fmt.Errorf("the port %d of this machine is busy or forbidden: %w", rule.Host, err), fmt.Sprintf("name another, or write %d alone to get a free one", rule.Port))
			}
		}
	}
	return s, nil
}

// Ports describes the set, with the URLs for a sandbox.
func (s *Set) Ports(pattern URLPattern, id, name string) (ports []Port) {
	for i, listener := range s.listeners {
		address, _ := listener.Addr().(*net.TCPAddr)
		port := Port{Port: s.rules[i].Port, HostPort: address.Port}
		port.URL = pattern.fill(port, id, name)
		ports = append(ports, port)
	}
	return ports
}

// Serve carries connections to dial until stop, after which the ports are still held.
func (s *Set) Serve(dial func(port uint16) (net.Conn, error), refused func(port uint16)) (stop func()) {
	stopped := make(chan struct{})
	var accepting sync.WaitGroup
	for i, listener := range s.listeners {
		_ = listener.SetDeadline(time.Time{})
		accepting.Go(func() {
			accept(listener, stopped, func(client net.Conn) {
				inside, err := dial(s.rules[i].Port)
				if err == nil {
					tunnel.Join(client, inside)
				} else if _ = client.Close(); errors.As(err, new(*tunnel.Failure)) {
					refused(s.rules[i].Port)
				}
			})
		})
	}
	return func() {
		close(stopped)
		for _, listener := range s.listeners {
			_ = listener.SetDeadline(time.Now())
		}
		accepting.Wait()
	}
}

func accept(listener net.Listener, stopped <-chan struct{}, carry func(net.Conn)) {
	for slots := make(chan struct{}, maxConnections); ; {
		select {
		case <-stopped:
			return
		case slots <- struct{}{}:
		}
		client, err := listener.Accept()
		if err != nil { // stopped, or out of descriptors for now
			<-slots
			time.Sleep(time.Millisecond)
			continue
		}
		go func() { // ends with the tunnel at the latest
			defer func() { <-slots }()
			carry(client)
		}()
	}
}

// Close gives the ports up. The set may be nil.
func (s *Set) Close() {
	for i := 0; s != nil && i < len(s.listeners); i++ {
		if s.listeners[i] != nil {
			_ = s.listeners[i].Close()
		}
	}
}
