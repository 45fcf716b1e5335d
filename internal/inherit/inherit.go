// Package inherit finds what a sandboxed command takes over from this process, as a local child process would: its
// descriptors, its resource limits and its time zone.
package inherit

import (
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/tunnel"
)

// Process describes this process as its parent started it. The zero value has nothing to pass on.
type Process struct {
	Limits []tunnel.ResourceLimit
	// TimeZone is nil if the host has the default zone, which is UTC.
	TimeZone *tunnel.TimeZone

	// args are this process's own arguments.
	args []string
	env  hostenv.Env
	// descriptors are the inherited descriptors above 2.
	descriptors []hostDescriptor
}

// Capture describes this process, whose arguments are args. Only the first call finds the original limit on open files.
func Capture(args []string, env hostenv.Env) Process {
	return Process{
		Limits:      readLimits(),
		TimeZone:    hostZone(env, localZoneFile),
		args:        args,
		env:         env,
		descriptors: inheritedDescriptors(),
	}
}

// WithoutDescriptors returns the process as it is for a command whose words the user has not just given.
func (p Process) WithoutDescriptors() Process {
	p.descriptors = nil
	return p
}
