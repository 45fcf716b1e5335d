// Package config turns flags, environment variables and files into one typed, validated Config.
//
// A flag overrides a variable, which overrides the project's file, which overrides the user's file,
// which overrides the default. A list is not overridden: each layer adds its items, starting with the user's file.
//
// Flags, variables, file keys, the config command, the JSON Schema and the reference all derive from one table of
// Setting rows. This package declares the general rows, and each provider declares its own in a Section.
package config

import (
	"time"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
)

// PromptTimeout is the timeout of a prompt when neither Sandbox.Timeout nor Agent.Timeout is set.
const PromptTimeout = time.Hour

// Config holds every setting that is not private to one provider.
type Config struct {
	// Provider is the name of a provider, or provider.Auto.
	Provider  string
	LogLevel  LogLevel
	Sandbox   Sandbox
	Agent     Agent
	Budget    Budget
	Templates Templates
	// ImageFlag is the flag that chooses the image, for hints. Empty means --image.
	ImageFlag string
	// PreviewURL makes the URL that is printed for a forwarded port.
	PreviewURL forward.URLPattern
	// UploadIgnorePatterns match the files that are left out of a copied workspace.
	UploadIgnorePatterns []string
}

// Spec returns the part of a sandbox's description that the settings decide.
func (c Config) Spec() provider.Spec {
	return provider.Spec{
		Image:    c.Sandbox.Image,
		Pull:     c.Sandbox.Pull,
		Network:  c.Sandbox.Network,
		Limits:   c.Sandbox.Limits,
		ShmSize:  c.Sandbox.ShmSize,
		Runtime:  c.Sandbox.Runtime,
		User:     c.Sandbox.User,
		ReadOnly: c.Sandbox.ReadOnly,
		Labels:   c.Sandbox.Labels,
		Timeout:  c.Sandbox.Timeout,
	}
}

// Sandbox holds the settings that describe a sandbox and its command.
type Sandbox struct {
	// These five fields depend on the provider. Take them from the result of Loaded.For.
	Image   string
	Pull    provider.Pull
	Network string
	Runtime string
	Limits  provider.Limits

	// Timeout is the command's timeout. Zero means none.
	Timeout time.Duration
	// TimeoutSet is true if the user set Timeout, even to zero.
	TimeoutSet bool
	AllowHosts allow.List
	Registries Registries
	User       string
	Workdir    string
	TTY        TTY
	ReadOnly   bool
	NoCache    bool
	Workspace  WorkspaceMode
	// WorkspacePath is the user's own choice. A mount at its host path implies WorkspacePathHost too.
	WorkspacePath WorkspacePath
	// ShmSize is the size of /dev/shm in bytes, or zero to follow the memory limit.
	ShmSize int64
	// Hide and Show hold the patterns from config files, in the syntax of .gitignore.
	Hide, Show []string
	// HideFlags and ShowFlags hold the values of --hide and --show, each of which is a pattern or a path.
	HideFlags, ShowFlags []string
	// GitUser and GitEmail are empty to use the identity in the user's git configuration.
	GitUser, GitEmail string
	// EnvFiles holds the resolved paths of the regular files that --env-file named.
	EnvFiles []string
	// Env may repeat a name, in which case the last entry counts.
	Env     []Variable
	Mounts  []provider.Mount
	Labels  []provider.Label
	Publish []forward.Rule
	// Warm is how long a warm sandbox waits for the next run. Zero means that none is started.
	Warm time.Duration
	// AutoCleanup is false to keep every sandbox after its run.
	AutoCleanup bool
}

// Templates says in which registry and repository captured templates are shared.
type Templates struct {
	Registry, Repository string
}

// Agent holds the settings of the coding agent.
type Agent struct {
	Model      string
	AuthMethod AuthMethod
	// Args are passed to the agent after the arguments that parallel-cc adds.
	Args             []string
	AllowServerTools bool
	// Timeout is the provider's default timeout for a prompt. Zero means PromptTimeout.
	Timeout time.Duration
}

// Budget holds the limits on spending. Amounts are in US dollars, and zero means no limit.
type Budget struct {
	MonthlyLimit      float64
	PerSessionDefault float64
	// WarningThresholds are the fractions of a limit at which a warning is printed.
	WarningThresholds []float64
	// Prices override the built-in prices of models.
	Prices []pricing.Price
}

// AuthMethod says which of the user's credentials the broker uses.
type AuthMethod string

// The values of --auth-method.
const (
	AuthAPIKey AuthMethod = "api-key"
	AuthOAuth  AuthMethod = "oauth"
)

// LogLevel says which of its own messages parallel-cc prints.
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

// WorkspaceMode says whether the checkout is bind-mounted or copied into a sandbox.
type WorkspaceMode string

// The values of --workspace.
const (
	WorkspaceAuto WorkspaceMode = "auto"
	WorkspaceBind WorkspaceMode = "bind"
	WorkspaceCopy WorkspaceMode = "copy"
)
