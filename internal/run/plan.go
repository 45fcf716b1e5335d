package run

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/terminal"
)

// Plan is a run with every choice made, as --dry-run shows it. A limit of zero is none.
type Plan struct {
	Provider   string               `json:"provider"`
	Image      string               `json:"image"`
	Command    []string             `json:"command"`
	Workspace  config.WorkspaceMode `json:"workspace"`
	Workdir    string               `json:"workdir"`
	User       string               `json:"user"`
	Network    string               `json:"network"`
	Memory     int64                `json:"memory"`
	CPUs       float64              `json:"cpus"`
	Pids       int64                `json:"pids"`
	Timeout    int64                `json:"timeout"` // milliseconds
	Runtime    string               `json:"runtime,omitempty"`
	ReadOnly   bool                 `json:"readOnly"`
	TTY        bool                 `json:"tty"`
	Cache      bool                 `json:"cache"`
	Mounts     []provider.Mount     `json:"mounts"`
	Labels     []provider.Label     `json:"labels,omitempty"`
	AllowHosts []string             `json:"allowHosts,omitempty"`
	// Agent is set if the command may use the model.
	Agent     *AgentPlan `json:"agent,omitempty"`
	Branch    string     `json:"branch,omitempty"`
	Template  string     `json:"template,omitempty"`
	Container string     `json:"container,omitempty"`
	Keep      bool       `json:"keep,omitempty"`
	// Env holds names only, since values may be secret.
	Env []string `json:"env"`

	// named is the part of env that the user or a template gave.
	env, defaultEnv, named []string
	// makeEnv is from a make that started us. It is for this command only, and is never stored.
	makeEnv []string
}

// AgentPlan says how the model is reached. A budget of zero is none.
type AgentPlan struct {
	AuthMethod config.AuthMethod `json:"authMethod"`
	Endpoint   string            `json:"endpoint"`
	Model      string            `json:"model,omitempty"`
	Budget     float64           `json:"budget"`
}

// makePlan refuses what it can before anything is created.
func (r *run) makePlan(ctx context.Context) (err error) {
	if err := r.planHiding(); err != nil {
		return err
	}
	if r.plan, err = r.planCommand(); err == nil {
		err = r.planDelivery()
	}
	if sleeps := r.Provider.Features().Hibernator != nil; err == nil && !sleeps && r.Keep && r.Config.Sandbox.TimeoutSet && r.Config.Sandbox.Timeout > 0 {
		err = &provider.SettingError{Setting: "timeout", Err: hint.New("the provider "+r.Provider.Name()+" cannot stop a kept sandbox without losing its files", "use --timeout 0 with --keep, and give `sandbox exec` a timeout")}
	}
	if err == nil {
		err = r.planAccount()
	}
	if err == nil {
		err = r.planAccess(ctx)
	}
	if err != nil {
		return err
	}
	for _, rule := range r.access.Hosts {
		r.plan.AllowHosts = append(r.plan.AllowHosts, rule.String())
	}
	if model := r.access.Model; model != nil {
		r.plan.Agent = &AgentPlan{r.Config.Agent.AuthMethod, model.Upstream.Host, r.Config.Agent.Model, r.Config.Budget.PerSessionDefault}
	}
	return nil
}

func (r *run) planCommand() (Plan, error) {
	settings := r.Config.Sandbox
	plan := Plan{
		Provider: r.Provider.Name(), Image: r.Config.Sandbox.Image, Network: r.Config.Sandbox.Network, Runtime: r.Config.Sandbox.Runtime,
		Command: append([]string{}, r.Args...), Workdir: path.Join(r.Checkout.Dir, settings.Workdir),
		Timeout: int64(settings.Timeout / time.Millisecond), ReadOnly: settings.ReadOnly, Labels: settings.Labels,
		TTY: r.wantsTerminal(), Env: []string{}, named: r.namedVariables(), Keep: r.Keep, Container: r.Container,
	}
	if plan.env = append(r.notInherited(terminalAndLocale()), plan.named...); r.Template != nil {
		plan.Template = r.Template.Name
	}
	if len(r.Args) == 0 && !plan.TTY && !r.DryRun && !r.Keep {
		return plan, hint.New("no command was given, and a shell needs a terminal", "put the command after --, as in: -- make test")
	}
	if path.IsAbs(settings.Workdir) {
		plan.Workdir = path.Clean(settings.Workdir)
	}
	plan.makeEnv = r.subMakeEnv(plan.named)
	for _, entry := range plan.commandEnv() {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(plan.Env, name) {
			plan.Env = append(plan.Env, name)
		}
	}
	return plan, nil
}

func (p *Plan) apply(applied provider.Applied, copied bool) {
	if p.Workspace = config.WorkspaceBind; copied {
		p.Workspace = config.WorkspaceCopy
	}
	p.User, p.Cache = applied.User, applied.Cache
	p.Memory, p.CPUs, p.Pids = applied.Limits.Memory.Value, applied.Limits.CPUs.Value, applied.Limits.Pids.Value
}

// origin says where the sandbox's programs come from.
func (r *run) origin() string {
	if !r.Provider.Capabilities().Images {
		return "this machine"
	}
	return "the image " + r.plan.Image
}

// stdout is where the command's stdout goes.
func (r *run) stdout() *os.File {
	if r.KeepStdout && r.Detach == nil {
		return r.Streams.Err
	}
	return r.Streams.Out
}

func (r *run) wantsTerminal() bool {
	if mode := r.Config.Sandbox.TTY; mode != config.TTYAuto {
		return mode == config.TTYAlways && r.Prompt == ""
	}
	interactive := r.Detach == nil && !r.NoStdin && terminal.IsTerminal(r.Streams.In) && terminal.IsTerminal(r.Streams.Out) && terminal.IsTerminal(r.stdout())
	// The jobs of make -j share one terminal, and cannot each make it raw.
	_, underMake := os.LookupEnv("MAKELEVEL")
	return interactive && (len(r.Args) == 0 || !underMake)
}
