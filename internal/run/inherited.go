package run

import (
	"fmt"
	"math"
	"slices"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/inherit"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// resolveInherited returns what the guest needs in order to give a command the user's locale, time zone and limits.
func (r Runner) resolveInherited(request commandRequest, env environment) *tunnel.Inherited {
	inherited := &tunnel.Inherited{
		Replaceable: env.unnamedFromHost(),
		TimeZone:    r.resolveTimeZone(env),
		Limits:      r.Process.Limits,
	}
	if inherited.TimeZone != nil && !request.inContainer { // No file may be left in a container of the user's own.
		inherited.TimeZone.FallbackDir = provider.RuntimeDir
	}
	if request.provider.Capabilities().Remote {
		// This limit counts all processes of a uid, which on a shared machine include other people's.
		inherited.Limits = slices.DeleteFunc(slices.Clone(inherited.Limits), func(limit tunnel.ResourceLimit) bool {
			return limit.Resource == tunnel.ResourceProcesses
		})
	}
	return inherited
}

// resolveTimeZone returns a copy of the host's zone, unless the user has set TZ for the command or for its sandbox.
func (r Runner) resolveTimeZone(env environment) *tunnel.TimeZone {
	if name, isSet := env.lookupNamed("TZ"); isSet {
		zone := inherit.NamedZone(r.Env, name)
		if zone != nil {
			zone.KeepVariable = true
		}
		return zone
	}
	if env.inherited["TZ"] || r.Process.TimeZone == nil {
		return nil
	}
	return new(*r.Process.TimeZone)
}

// resolveDescriptors returns the descriptors above 2 that the user has opened for a command.
func (r Runner) resolveDescriptors(request commandRequest, command Command) ([]client.Descriptor, error) {
	words := r.usersWords(request.options)
	if request.isBatch {
		if request.prompt == "" {
			words = append(words, request.args...)
		}
		return nil, r.refuseDescriptorsInBatch(words)
	}
	streams := r.commandStreams(command)
	return r.Process.Descriptors(inherit.Recipient{
		Words:          words,
		Stdout:         streams.Out,
		Stderr:         streams.Err,
		HasOtherOutput: command.Detached || command.Prompt != "",
		Detached:       command.Detached,
		Log:            r.Log,
	})
}

// usersWords returns the arguments and variables that the command line gives a command, and none from a config file.
func (r Runner) usersWords(options CommandOptions) []string {
	words := append([]string{options.Entrypoint}, options.Args...)
	if options.Given.Has("agent-arg") {
		words = append(words, options.Config.Agent.Args...)
	}
	for _, variable := range options.Config.Sandbox.Env {
		if entry, isSet := variable.Resolve(r.Env); isSet && variable.FromFlag {
			words = append(words, entry)
		}
	}
	return words
}

func (r Runner) refuseDescriptorsInBatch(words []string) error {
	number, isNamed := r.Process.FirstNamed(words)
	if !isNamed {
		return nil
	}
	return hint.New(fmt.Sprintf("descriptor %d cannot be shared by the tasks of a batch", number),
		"put the data in a file in the checkout")
}

// cpuLimitEnv returns the variable that tells the guest a sandbox's CPU limit, or none if no limit is known.
func cpuLimitEnv(limits provider.Limits) []string {
	if limits.CPUs.Value == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s=%.0f", tunnel.CPUsVariable, math.Ceil(limits.CPUs.Value))}
}

// unnamedFromHost returns the names of the variables that come from the host, and that the user has not overridden.
func (e environment) unnamedFromHost() []string {
	named := hostenv.New(e.named)
	var names []string
	for _, entry := range e.fromHost {
		name := hostenv.Name(entry)
		if _, isNamed := named.Lookup(name); !isNamed {
			names = append(names, name)
		}
	}
	return names
}

// lookupNamed returns the value that the user, a template or make's command line gives a variable.
func (e environment) lookupNamed(name string) (string, bool) {
	return hostenv.LookupLast(slices.Concat(e.fromMake, e.named), name)
}
