package tunnel

import "time"

// Lease limits the life of a sandbox that would otherwise outlive its tunnels, or of
// the processes or a file in it. No later request can lift a limit.
type Lease struct {
	// EndWithTunnel makes the sandbox end when this tunnel ends.
	EndWithTunnel bool `json:"tether,omitempty"`
	// Timeout is how long from now every process is sent SIGTERM. The sandbox then ends within Grace.
	Timeout time.Duration `json:"timeout,omitempty"`
	Grace   time.Duration `json:"grace,omitempty"`
	// KillProcesses kills every process except the guest at once. The request fails if one survives.
	KillProcesses bool `json:"clear,omitempty"`
	// TempPath is a path to delete when this tunnel ends.
	TempPath Raw `json:"scratch,omitempty"`
}
