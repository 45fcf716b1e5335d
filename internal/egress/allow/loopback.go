package allow

import (
	"net/netip"
	"slices"
)

// LoopbackForward is a port on the host's loopback that is forwarded to an address inside the sandbox.
// Target has the sandbox's port, which List.Destination may map to another.
type LoopbackForward struct {
	// Listen is the address inside the sandbox.
	Listen netip.AddrPort
	Target Target
	// Optional is set for the IPv6 address of localhost, which a sandbox may lack.
	Optional bool
}

// LoopbackForwards returns one forward for each loopback address and port that the list names.
func (l List) LoopbackForwards() []LoopbackForward {
	var forwards []LoopbackForward
	for _, rule := range l {
		for _, forward := range rule.loopbackForwards() {
			hasSameAddress := func(other LoopbackForward) bool { return other.Listen == forward.Listen }
			if !slices.ContainsFunc(forwards, hasSameAddress) {
				forwards = append(forwards, forward)
			}
		}
	}
	return forwards
}

func (r Rule) loopbackForwards() []LoopbackForward {
	var forwards []LoopbackForward
	for _, addr := range r.loopbackAddrs() {
		for _, port := range r.ports() {
			forwards = append(forwards, LoopbackForward{
				Listen:   netip.AddrPortFrom(addr, port),
				Target:   Target{Name: r.name, Addr: r.addresses.Addr(), Port: port},
				Optional: r.name == localhost && addr.Is6(),
			})
		}
	}
	return forwards
}
