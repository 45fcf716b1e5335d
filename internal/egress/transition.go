package egress

// This file keeps callers compiling until they use Options.SSHConfig.

// SSHConfig forwards to Options.SSHConfig.
func SSHConfig(proxied bool) string { return Options{Proxy: proxied}.SSHConfig() }
