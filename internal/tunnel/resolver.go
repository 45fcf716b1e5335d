package tunnel

// MaxDNSPacket is the size of the largest DNS query or response that the tunnel carries.
const MaxDNSPacket = 4096

// AddressRanges is the number of ranges of loopback addresses that the Resolve calls of one sandbox take turns in.
const AddressRanges = 128

// ResolverInfo is the first frame on the pipe of a Resolve call.
type ResolverInfo struct {
	// Address is where the guest receives queries, over both UDP and TCP.
	Address string `json:"address"`
	// Hostname is the sandbox's own host name.
	Hostname string `json:"hostname"`
	// Range is a number below AddressRanges that no other open Resolve call has. It lets each call
	// give out its own loopback addresses.
	Range int `json:"range"`
}

// DNSMessage is every later frame on the pipe of a Resolve call. The guest sends a query, and the host
// sends the response with the same ID. The guest does not interpret either packet.
type DNSMessage struct {
	ID     uint64 `json:"id"`
	Packet []byte `json:"packet"`
}

// SameTunnel reports whether two calls belong to one tunnel.
func (c *Call) SameTunnel(other *Call) bool { return c.tunnel == other.tunnel }
