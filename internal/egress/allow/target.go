// Package allow parses and evaluates the list of hosts that a sandbox may reach. It does no I/O.
package allow

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const localhost = "localhost"

// Target is a host and a port in canonical form. The proxy checks and dials this form, so
// a second spelling of a host cannot get past the list.
type Target struct {
	// Exactly one of Name and Addr is set.
	Name string
	Addr netip.Addr
	Port uint16
}

// ParseTarget parses HOST:PORT.
func ParseTarget(text string) (Target, error) {
	host, port, err := splitHostPort(text)
	if err != nil {
		return Target{}, fmt.Errorf("%.300q is not in the form HOST:PORT", text)
	}
	if addr, ok := parseAddr(host); ok {
		return Target{Addr: addr, Port: port}, nil
	}
	name, err := ParseName(host)
	if err != nil {
		return Target{}, err
	}
	return Target{Name: name, Port: port}, nil
}

// Host returns the target's name or address.
func (t Target) Host() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Addr.String()
}

// String returns HOST:PORT.
func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

// Rule returns the text of the shortest rule that allows the target.
func (t Target) Rule() string {
	if isWebPort(t.Port) && t.Name != localhost && !t.Addr.IsLoopback() {
		return t.Host()
	}
	return t.String()
}

// StaticAddrs returns the addresses of a target that needs no DNS lookup: an IP address or localhost.
// It returns nil for any other target.
func (t Target) StaticAddrs() []netip.Addr {
	switch t.Name {
	case "":
		return []netip.Addr{t.Addr}
	case localhost:
		return localhostAddrs()
	}
	return nil
}

// localhostAddrs returns the IPv4 and IPv6 loopback addresses, in that order.
func localhostAddrs() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// webPorts returns the ports that a rule allows when it names none.
func webPorts() []uint16 { return []uint16{80, 443} }

func isWebPort(port uint16) bool { return slices.Contains(webPorts(), port) }

func splitHostPort(text string) (string, uint16, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		return "", 0, err
	}
	port, err := parsePort(portText)
	return host, port, err
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

// parseAddr parses an IP address without a zone. An IPv4-mapped IPv6 address becomes an IPv4 address.
func parseAddr(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(text)
	if err != nil || addr.Zone() != "" {
		return netip.Addr{}, false
	}
	return addr.Unmap(), true
}

// The limits of DNS, in bytes.
const (
	maxNameLength  = 253
	maxLabelLength = 63
)

// ParseName returns a host name in lower-case ASCII, without a trailing dot.
func ParseName(text string) (string, error) {
	name, ok := toASCII(text)
	name = strings.TrimSuffix(name, ".")
	if !ok || !isHostName(name) {
		return "", fmt.Errorf("%.300q is not a host name or an IP address", text)
	}
	return name, nil
}

// toASCII converts an internationalized name to its ASCII form, and reports whether it could.
func toASCII(text string) (string, bool) {
	// A character takes at most four bytes, so this check bounds the work without refusing a real name.
	if len(text) > 4*maxNameLength {
		return "", false
	}
	profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	name, err := profile.ToASCII(text)
	if err != nil {
		return "", false
	}
	if name == text {
		return name, true
	}
	// The library encodes some input that it refuses to decode, such as invalid UTF-8. A second pass finds that input.
	_, err = profile.ToASCII(name)
	return name, err == nil
}

// isHostName reports whether an ASCII name is valid. It refuses names that some resolvers
// read as an address, such as 127.1 and 0x7f000001.
func isHostName(name string) bool {
	if len(name) > maxNameLength {
		return false
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if !isLabel(label) {
			return false
		}
	}
	last := labels[len(labels)-1]
	isNumber := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	return !isNumber
}

func isLabel(label string) bool {
	const alphabet = "abcdefghijklmnopqrstuvwxyz0123456789-_"
	return label != "" && len(label) <= maxLabelLength && strings.Trim(label, alphabet) == ""
}
