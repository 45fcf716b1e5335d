package config

import (
	"strings"
	"time"

	"parallel-cc/internal/provider"
)

// PromptTimeout ends a prompt that has no other timeout.
const PromptTimeout = time.Hour

// override is a project's value for one setting, beside what holds without it.
type override struct {
	user, project Config
	// userChose tells a value in the user's file from a default.
	userChose bool
	// prompt means that the run carries out a prompt.
	prompt bool
}

// needsTrust reports whether a project's value widens the sandbox, or lifts a limit that would hold without it.
func (s setting) needsTrust(project value, user []value, prompt bool) bool {
	if s.widens != nil && s.widens(project.text) {
		return true
	}
	if s.lifts == nil {
		return false
	}
	o := override{userChose: len(user) > 0, prompt: prompt}
	if !o.userChose && s.fallback != "" {
		user = []value{{s.fallback, Origin{Layer: Default}}}
	}
	// Each value was checked when its file was read.
	for _, v := range user {
		_ = s.take(&o.user, v)
	}
	_ = s.take(&o.project, project)
	return s.lifts(o)
}

// exceeds compares limits, of which zero is none.
func exceeds[T int64 | float64 | time.Duration](is, was T) bool {
	return was != 0 && (is == 0 || is > was)
}

func liftsResourceLimit(o override) bool {
	is, was := o.project.Docker.Limits, o.user.Docker.Limits
	return exceeds(is.Memory.Value, was.Memory.Value) || exceeds(is.CPUs.Value, was.CPUs.Value) || exceeds(is.Pids.Value, was.Pids.Value)
}

func liftsTimeout(o override) bool {
	if o.prompt && !o.userChose {
		return exceeds(o.project.Sandbox.Timeout, PromptTimeout)
	}
	return exceeds(o.project.Sandbox.Timeout, o.user.Sandbox.Timeout)
}

func liftsStartTimeout(o override) bool {
	return o.userChose && exceeds(o.project.Kubernetes.StartTimeout, o.user.Kubernetes.StartTimeout)
}

func liftsPullBan(o override) bool {
	return o.user.Docker.Pull == provider.PullNever && o.project.Docker.Pull != provider.PullNever
}

// liftsAgentArgs holds whenever the user has arguments, since a later --max-turns, say, replaces theirs.
func liftsAgentArgs(o override) bool { return o.userChose }

// isControllersLabel recognises a key with a domain, by which a cluster injects sidecars and credentials into a pod.
func isControllersLabel(text string) bool {
	key, _, _ := strings.Cut(text, "=")
	return strings.Contains(key, "/")
}
