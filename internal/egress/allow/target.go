// Package allow is the list of hosts that a sandbox may reach. It does no I/O.
package allow

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

const localhost = "localhost"

// Target is a host and a port, in the one spelling that is checked and dialled.
type Target struct {
	// Exactly one of Name and Addr is set.
	Name string
	Addr netip.Addr
	Port uint16
}

// ParseTarget reads HOST:PORT.
func ParseTarget(text string) (target Target, err error) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		target.Port, err = parsePort(port)
	}
	if err != nil {
		return Target{}, fmt.Errorf("%.300q is not a host and a port", text)
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		target.Addr = addr.Unmap()
		return target, nil
	}
	target.Name, err = parseName(host)
	return target, err
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

// parseName refuses what some resolvers take for an address, such as 127.1 and 0x7f000001.
func parseName(text string) (string, error) {
	const maxName, maxLabel = 253, 63
	profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	name, err := profile.ToASCII(text[:min(len(text), 4*maxName)])
	if err == nil && name != text { // it can encode what it would refuse to decode, such as bytes that are not UTF-8
		_, err = profile.ToASCII(name)
	}
	name = strings.TrimSuffix(name, ".")
	labels := strings.Split(name, ".")
	last := labels[len(labels)-1]
	valid := err == nil && len(text) <= 4*maxName && len(name) <= maxName && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
	for _, label := range labels {
		valid = valid && label != "" && len(label) <= maxLabel && strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	}
	if !valid {
		return "", fmt.Errorf("%.300q is not a host name or an address", text)
	}
	return name, nil
}

// Host is the name or the address.
func (t Target) Host() string {
	if t.Name != "" {
		return t.Name
	}
	return t.Addr.String()
}

func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

// Rule returns the shortest rule that allows t.
func (t Target) Rule() string {
	if isWebPort(t.Port) && t.Name != localhost && !t.Addr.IsLoopback() {
		return t.Host()
	}
	return t.String()
}

// Known returns the addresses of a target that needs no resolver.
func (t Target) Known() []netip.Addr {
	switch t.Name {
	case "":
		return []netip.Addr{t.Addr}
	case localhost:
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

func isWebPort(port uint16) bool { return port == 80 || port == 443 }

// IsPublic reports whether an address belongs to the internet, and not to this
// machine or the networks around it.
func IsPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	switch b := addr.As16(); {
	case !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Zone() != "":
		return false
	case addr.Is4():
		// The last is Azure's host service, which has a public-looking address.
		return !in("0.0.0.0/8") && !in("100.64.0.0/10") && !in("192.0.0.0/24") && !in("240.0.0.0/4") && !in("168.63.129.16/32")
	case in("64:ff9b::/96"): // NAT64
		return IsPublic(netip.AddrFrom4([4]byte(b[12:])))
	case in("2002::/16"): // 6to4
		return IsPublic(netip.AddrFrom4([4]byte(b[2:6])))
	}
	return in("2000::/3") && !in("2001::/32") // Teredo
}
