package run

import (
	"slices"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/run/makeflags"
	"parallel-cc/internal/secret"
)

// environment holds a command's variables as NAME=VALUE entries. Where a name is repeated, the last entry counts.
type environment struct {
	// fromMake is what a make that started parallel-cc would give a sub-make. It is never stored.
	fromMake []string
	// fromHost describes the user's terminal and locale, and for an agent, the user's choice of models.
	fromHost []string
	// named holds the variables of the template, followed by those that the user named. Only these can be secret.
	named []string
	// inherited holds the names of the variables that an existing sandbox was created with. parallel-cc's own
	// variables do not override those.
	inherited map[string]bool
}

func (r Runner) resolveEnvironment(request commandRequest) environment {
	isBrokered := func(name string) bool { return request.usesModel && broker.IsModelVariable(name) }
	env := environment{inherited: map[string]bool{}}
	for _, name := range request.inheritedNames {
		env.inherited[name] = !isBrokered(name)
	}
	env.fromHost = env.withoutInherited(r.Env.Select(describesTerminalOrLocale))
	env.fromHost = append(env.fromHost, env.withoutInherited(gitHookVariables(r.Env, request.options.Config))...)
	if request.usesModel {
		agentSettings := agent.HostSettings(r.Env, request.options.Config.Agent.Model)
		env.fromHost = append(env.fromHost, env.withoutInherited(agentSettings)...)
	}
	env.fromHost = append(env.fromHost, env.withoutInherited(r.registryVariables(request))...)
	for _, entry := range request.templateEnv {
		if !isBrokered(hostenv.Name(entry)) {
			env.named = append(env.named, entry)
		}
	}
	for _, variable := range request.options.Config.Sandbox.Env {
		if isBrokered(variable.Name) {
			r.Log.Warnf("%s is not passed to the sandbox: the agent gets a placeholder, "+
				"and your credential stays on the host",
				variable.Name)
			continue
		}
		entry, isSet := variable.Resolve(r.Env)
		if !isSet {
			r.Log.Debugf("skipped an environment variable that is not set on the host")
			continue
		}
		env.named = append(env.named, entry)
	}

	env.fromMake = r.subMake(request, env.named, isBrokered).Variables()
	return env
}

// subMake returns what decides which of make's variables a command gets. named holds those that it gets anyway.
func (r Runner) subMake(request commandRequest, named []string, isWithheld func(name string) bool) makeflags.SubMake {
	subMake := makeflags.SubMake{
		Env:        r.Env,
		Passed:     hostenv.New(named),
		IsWithheld: isWithheld,
		CPUs:       request.options.Config.Sandbox.Limits.CPUs.Value,
		Log:        r.Log,
	}
	if !request.inContainer {
		subMake.Checkout = request.options.Checkout.Top
		subMake.Root = request.options.Checkout.Root()
	}
	return subMake
}

// withoutInherited returns the entries whose names an existing sandbox does not set itself.
func (e environment) withoutInherited(entries []string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return e.inherited[hostenv.Name(entry)] })
}

// forSetup returns the variables of a template's set-up, given those that point it at a gateway. It leaves out make's
// variables, or else `make -n` would skip the set-up's work.
func (e environment) forSetup(gatewayEnv []string) []string {
	return slices.Concat(e.withoutInherited(gatewayEnv), e.fromHost, e.named)
}

// forCommand returns the variables of the user's command, given those that point it at a gateway.
func (e environment) forCommand(gatewayEnv []string) []string {
	return slices.Concat(e.fromMake, e.forSetup(gatewayEnv))
}

// names returns the name of each of the command's variables once, leaving out a gateway's.
func (e environment) names() []string {
	names := []string{}
	seen := map[string]bool{}
	for _, entry := range e.forCommand(nil) {
		if name := hostenv.Name(entry); !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	return names
}

// secrets returns the values that must not appear in any log or record.
func (e environment) secrets() []string { return secret.Texts(e.named) }

// describesTerminalOrLocale lists each LC_ name instead of matching the prefix, because people use that prefix to carry
// other values, secrets among them, past sshd.
func describesTerminalOrLocale(name string) bool {
	switch name {
	case "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE",
		"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
		"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME":
		return true
	}
	return false
}
