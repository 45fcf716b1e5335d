package tunnel

// ProxyVariable names the environment variable that holds the address of the sandbox's proxy, as HOST:PORT.
const ProxyVariable = "PARALLEL_CC_PROXY"

// Socket is an address inside the sandbox, in the notation of package net.
type Socket struct {
	Network string `json:"network"`
	Address string `json:"address"`
	// WaitIfInUse makes Listen succeed even if the address is in use. The guest binds it once it is free.
	WaitIfInUse bool `json:"queue,omitempty"`
}

// AcceptStats accounts for every connection that has been made to a socket.
type AcceptStats struct {
	// Accepted counts the connections that were given to an Accept call.
	Accepted int `json:"accepted"`
	// Queued is set if more connections are waiting for an Accept call.
	Queued bool `json:"queued,omitempty"`
}
