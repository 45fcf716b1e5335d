package tunnel

import "time"

// Lease limits the life of a sandbox that would otherwise outlive its tunnels, or of
// the processes or a file in it. No later request can lift a limit.
type Lease struct {
	// Tether makes the sandbox end when this tunnel ends.
	Tether bool `json:"tether,omitempty"`
	// Timeout is how long from now every process is sent SIGTERM. The sandbox then ends within Grace.
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
	// Clear kills every process except the guest at once. The request fails if one survives.
	Clear bool `json:"clear,omitempty"`
	// Scratch is a path to delete when this tunnel ends.
	Scratch Raw `json:"scratch,omitempty"`
}
