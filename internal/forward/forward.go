// Package forward makes a sandbox's ports reachable on the host's loopback interface. The connections go through the
// tunnel, so the sandbox needs no network.
package forward

import (
	"fmt"
	"net"

	"parallel-cc/internal/hint"
)

const loopback = "127.0.0.1"

// Port describes a forwarded port to the user.
type Port struct {
	// Port is the port in the sandbox.
	Port     uint16 `json:"port"`
	HostPort int    `json:"hostPort"`
	URL      string `json:"url"`
}

// Set holds a listener on the host for each rule. Clients can connect at once, and wait until Serve is called.
type Set struct {
	rules []Rule
	// listeners[i] is the listener for rules[i].
	listeners []*net.TCPListener
}

// Bind listens on a host port for each rule. If any port is unavailable, it releases the rest. It returns nil if there
// are no rules.
func Bind(rules []Rule) (*Set, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	set := &Set{rules: rules, listeners: make([]*net.TCPListener, len(rules))}
	// Explicit host ports are bound first, so that a rule with only a preference cannot take one of them.
	for _, preferred := range []bool{false, true} {
		for i, rule := range rules {
			if rule.Preferred != preferred {
				continue
			}
			listener, err := rule.listen()
			if err != nil {
				set.Close()
				return nil, err
			}
			set.listeners[i] = listener
		}
	}
	return set, nil
}

func (r Rule) listen() (*net.TCPListener, error) {
	listener, err := listenOnLoopback(r.Host)
	if err != nil && r.Preferred {
		listener, err = listenOnLoopback(0)
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot listen on port %d of the host: %w", r.Host, err),
			fmt.Sprintf("choose another host port, or give only %d to use a free one", r.Port))
	}
	return listener, nil
}

func listenOnLoopback(port uint16) (*net.TCPListener, error) {
	return net.ListenTCP("tcp4", &net.TCPAddr{IP: net.ParseIP(loopback), Port: int(port)})
}

// Ports describes the forwarded ports, with URLs for the sandbox that has the given id and name.
func (s *Set) Ports(pattern URLPattern, id, name string) []Port {
	var ports []Port
	for i, listener := range s.listeners {
		address, _ := listener.Addr().(*net.TCPAddr)
		port := Port{Port: s.rules[i].Port, HostPort: address.Port}
		port.URL = pattern.expand(port, id, name)
		ports = append(ports, port)
	}
	return ports
}

// Close releases the host ports. It does nothing if s is nil.
func (s *Set) Close() {
	if s == nil {
		return
	}
	for _, listener := range s.listeners {
		if listener != nil {
			_ = listener.Close()
		}
	}
}
