// Package config turns flags, variables and files into one typed, validated
// value. A flag beats a variable, which beats the project's file, which beats
// the user's file, which beats the default. Lists add up in that order instead.
package config

import (
	"fmt"
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
)

// Config is every setting.
type Config struct {
	Provider   string
	LogLevel   LogLevel
	Docker     Docker
	Kubernetes Kubernetes
	Native     Native
	E2B        E2B
	Sandbox    Sandbox
	Agent      Agent
	Budget     Budget
	Templates  Templates
	// ImageFlag chooses the image, if that is not --image.
	ImageFlag string
	// PreviewURL makes the URL that is printed for a forwarded port.
	PreviewURL forward.URLPattern
	// UploadIgnorePatterns are left out of a copy of the checkout.
	UploadIgnorePatterns []string
}

// Docker is the section providers.docker. Loaded.For makes it any provider's.
type Docker struct {
	Image       string
	BaseImage   string
	Pull        provider.Pull
	Network     string
	NetworkName string
	LabelPrefix string
	Runtime     string
	Limits      provider.Limits
}

// Sandbox is the section sandbox, which holds for every provider.
type Sandbox struct {
	// Timeout is zero for none.
	Timeout time.Duration
	// TimeoutSet tells a choice of none from no choice.
	TimeoutSet bool
	AllowHosts allow.List
	User       string
	Workdir    string
	TTY        TTY
	ReadOnly   bool
	NoCache    bool
	Workspace  WorkspaceMode
	// Hide and Show are in the syntax of .gitignore.
	Hide, Show []string
	// HideFlags and ShowFlags are the values of the flags, which may also be paths.
	HideFlags, ShowFlags []string
	// GitUser and GitEmail are empty to take them from git.
	GitUser, GitEmail string
	// EnvFiles are the resolved paths of the regular files that --env-file named.
	EnvFiles []string
	// Env is in rising order of precedence, and may repeat a name.
	Env     []Variable
	Mounts  []provider.Mount
	Labels  []provider.Label
	Publish []forward.Rule
	// Warm is how long a spare sandbox waits for the next run. Zero is none.
	Warm time.Duration
	// AutoCleanup is false to keep every sandbox.
	AutoCleanup bool
}

// Templates is the section templates, which says where captured ones are shared.
type Templates struct {
	Registry, Repository string
}

// Agent is the section agent.
type Agent struct {
	Model      string
	AuthMethod AuthMethod
	// Args go to Claude Code after ours.
	Args             []string
	AllowServerTools bool
	// Timeout is for a prompt that is given none. Zero is an hour.
	Timeout time.Duration
}

// AuthMethod says which of the user's credentials the broker uses.
type AuthMethod string

// The values of --auth-method.
const (
	AuthAPIKey AuthMethod = "api-key"
	AuthOAuth  AuthMethod = "oauth"
)

// Budget is the section budget, in US dollars. Zero is no limit.
type Budget struct {
	MonthlyLimit      float64
	PerSessionDefault float64
	E2BHourlyRate     float64
	WarningThresholds []float64
	// Prices override the built-in ones.
	Prices []budget.Price
}

// LogLevel is how much parallel-cc says of its own.
type LogLevel string

// The log levels.
const (
	LogError LogLevel = "error"
	LogWarn  LogLevel = "warn"
	LogInfo  LogLevel = "info"
	LogDebug LogLevel = "debug"
)

// TTY says when a command gets a terminal.
type TTY string

// The values of --tty.
const (
	TTYAuto   TTY = "auto"
	TTYAlways TTY = "always"
	TTYNever  TTY = "never"
)

// WorkspaceMode says how a sandbox gets the checkout.
type WorkspaceMode string

// The values of --workspace.
const (
	WorkspaceAuto WorkspaceMode = "auto"
	WorkspaceBind WorkspaceMode = "bind"
	WorkspaceCopy WorkspaceMode = "copy"
)

// Layer is a source of settings, in rising order of precedence.
type Layer string

// The layers.
const (
	Default     Layer = "default"
	UserFile    Layer = "user"
	ProjectFile Layer = "project"
	Environment Layer = "env"
	Flag        Layer = "flag"
)

// Origin says where a value came from.
type Origin struct {
	Layer Layer `json:"layer"`
	// Name is the file, the variable or the flag.
	Name string `json:"name,omitempty"`
}

func (o Origin) String() string {
	if o.Name == "" {
		return string(o.Layer)
	}
	return o.Name
}

// blame prefixes err with where the value of key was written.
func (o Origin) blame(key string, err error) error {
	switch {
	case err == nil:
		return nil
	case o.isFile():
		return fmt.Errorf("%s: %s: %w", o, key, err)
	}
	return fmt.Errorf("%s: %w", o, err)
}

func (o Origin) isFile() bool { return o.Layer == UserFile || o.Layer == ProjectFile }

// Spec returns the part of a sandbox's description that settings decide.
func (c Config) Spec() provider.Spec {
	return provider.Spec{
		Image: c.Docker.Image, Pull: c.Docker.Pull, Network: c.Docker.Network, Limits: c.Docker.Limits,
		Runtime: c.Docker.Runtime, User: c.Sandbox.User, ReadOnly: c.Sandbox.ReadOnly, Labels: c.Sandbox.Labels, Timeout: c.Sandbox.Timeout,
	}
}
