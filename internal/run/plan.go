package run

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
)

// Plan describes a run for the user, as --dry-run shows it. It is only output. A limit of zero means no limit.
type Plan struct {
	Provider  string               `json:"provider"`
	Image     string               `json:"image"`
	Command   []string             `json:"command"`
	Workspace config.WorkspaceMode `json:"workspace"`
	Workdir   string               `json:"workdir"`
	User      string               `json:"user"`
	Network   string               `json:"network"`
	Memory    int64                `json:"memory"`
	CPUs      float64              `json:"cpus"`
	Pids      int64                `json:"pids"`
	// Timeout is in milliseconds.
	Timeout    int64            `json:"timeout"`
	Runtime    string           `json:"runtime,omitempty"`
	ReadOnly   bool             `json:"readOnly"`
	TTY        bool             `json:"tty"`
	Cache      bool             `json:"cache"`
	Mounts     []provider.Mount `json:"mounts"`
	Labels     []provider.Label `json:"labels,omitempty"`
	AllowHosts []string         `json:"allowHosts,omitempty"`
	// Agent is set if the command may use the model.
	Agent     *AgentPlan `json:"agent,omitempty"`
	Branch    string     `json:"branch,omitempty"`
	Template  string     `json:"template,omitempty"`
	Container string     `json:"container,omitempty"`
	Keep      bool       `json:"keep,omitempty"`
	// Env holds only names, because the values may be secret.
	Env []string `json:"env"`
}

// AgentPlan says how the model is reached. A budget of zero means no limit.
type AgentPlan struct {
	AuthMethod config.AuthMethod `json:"authMethod"`
	Endpoint   string            `json:"endpoint"`
	Model      string            `json:"model,omitempty"`
	Budget     float64           `json:"budget"`
}

// plan describes the command in the sandbox that it got.
func (c Command) plan(providerName string, applied sandbox.Applied) Plan {
	settings := c.settings.Sandbox
	plan := Plan{
		Provider:   providerName,
		Image:      settings.Image,
		Command:    append([]string{}, c.Args...),
		Workspace:  applied.Workspace,
		Workdir:    applied.Workdir,
		User:       applied.User,
		Network:    settings.Network,
		Memory:     applied.Limits.Memory.Value,
		CPUs:       applied.Limits.CPUs.Value,
		Pids:       applied.Limits.Pids.Value,
		Timeout:    c.Timeout.Milliseconds(),
		Runtime:    settings.Runtime,
		ReadOnly:   settings.ReadOnly || applied.ReadOnly,
		TTY:        c.TTY,
		Cache:      applied.Cache,
		Mounts:     applied.Mounts,
		Labels:     settings.Labels,
		AllowHosts: c.allowedHosts(),
		Env:        c.env.names(),
	}
	if c.usesModel() {
		plan.Agent = &AgentPlan{
			AuthMethod: c.settings.Agent.AuthMethod,
			Endpoint:   c.access.Model.Upstream.Host,
			Model:      c.settings.Agent.Model,
			Budget:     c.settings.Budget.PerSessionDefault,
		}
	}
	return plan
}

func (c Command) allowedHosts() []string {
	var hosts []string
	for _, rule := range c.access.Hosts {
		hosts = append(hosts, rule.String())
	}
	return hosts
}
