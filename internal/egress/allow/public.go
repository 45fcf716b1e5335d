package allow

import (
	"net/netip"
	"slices"
)

// IsPublic reports whether an address belongs to the internet, and not to the host or to a network near the host.
func IsPublic(addr netip.Addr) bool {
	const (
		nat64         = "64:ff9b::/96"
		sixToFour     = "2002::/16"
		teredo        = "2001::/32"
		globalUnicast = "2000::/3"
	)
	addr = addr.Unmap()
	octets := addr.As16()
	switch {
	case !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Zone() != "":
		return false
	case addr.Is4():
		return !isReservedIPv4(addr)
	// NAT64 and 6to4 addresses lead to the IPv4 address that they embed.
	case isWithin(addr, nat64):
		return IsPublic(netip.AddrFrom4([4]byte(octets[12:])))
	case isWithin(addr, sixToFour):
		return IsPublic(netip.AddrFrom4([4]byte(octets[2:6])))
	}
	return isWithin(addr, globalUnicast) && !isWithin(addr, teredo)
}

// isReservedIPv4 covers the ranges that are not public although package netip does not call them private.
func isReservedIPv4(addr netip.Addr) bool {
	return isWithin(addr,
		"0.0.0.0/8",        // "This network".
		"100.64.0.0/10",    // Carrier-grade NAT.
		"192.0.0.0/24",     // IETF protocol assignments.
		"240.0.0.0/4",      // Reserved for future use.
		"168.63.129.16/32", // Azure's host service, whose address looks public.
	)
}

func isWithin(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return netip.MustParsePrefix(prefix).Contains(addr)
	})
}
