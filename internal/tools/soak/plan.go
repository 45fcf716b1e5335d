//go:build linux

package main

import "fmt"

// plan holds everything about one trial that the seed decides.
type plan struct {
	// number identifies the trial, and starts at 1.
	number   int
	scenario scenario
	// copyWorkspace means that the checkout is copied into the sandbox. Otherwise it is mounted.
	copyWorkspace bool
	// exitCode is the code with which the job under the fault is told to exit.
	exitCode int
	fault    fault
	// The fault is injected once this fraction of the window's expected duration has passed. A truncation also keeps
	// this fraction of a chunk.
	window   window
	fraction float64
	// severity is from 1 to 4. Depending on the fault, it is the number of signals or of broken connections, the
	// seconds that a stall lasts, or how little space is left on a disk.
	severity int
	// proxyOverTCP makes the engine look remote, so that the tunnel to the guest also passes through the proxy. Over
	// a Unix socket, only the engine's API requests do.
	proxyOverTCP bool
	// variant chooses between two forms of the warm, batch and detached scenarios.
	variant bool
}

// workspaceMode returns the value for --workspace.
func (p plan) workspaceMode() string {
	if p.copyWorkspace {
		return "copy"
	}
	return "bind"
}

func (p plan) String() string {
	return fmt.Sprintf("%s, %s, exit %d, fault: %s x%d at %.0f%% of %s",
		p.scenario.name, p.workspaceMode(), p.exitCode, p.fault, p.severity, 100*p.fraction, p.window.name)
}
