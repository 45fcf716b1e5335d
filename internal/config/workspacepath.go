package config

// WorkspacePath says at which of its two paths commands see the checkout. The other path leads to the same files.
type WorkspacePath string

// The values of --workspace-path.
const (
	WorkspacePathDefault WorkspacePath = "workspace"
	WorkspacePathHost    WorkspacePath = "host"
)
