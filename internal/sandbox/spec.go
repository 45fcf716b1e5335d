package sandbox

import (
	"context"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Lifetime says how long a sandbox lives, and who may change it.
type Lifetime int

// The lifetimes.
const (
	// Ephemeral sandboxes end with their first command. Only the owner collects their changes.
	Ephemeral Lifetime = iota
	// Detached sandboxes also end with their first command. Until then, each `sandbox exec` syncs with the host.
	Detached
	// Kept sandboxes outlive their owner, until `sandbox kill`.
	Kept
)

// IsShared reports whether processes other than the owner sync the sandbox's workspace. See session.Kept.
func (l Lifetime) IsShared() bool { return l != Ephemeral }

// Spec describes a sandbox to create. It holds no secret, and this package never changes it.
type Spec struct {
	Shape
	Lifetime Lifetime
	// Workdir is the command's working directory, as an absolute path in the sandbox.
	Workdir string
	// Description is what `sandbox list` shows of the run.
	Description Description
	// DryRun leaves the changes of killed runs where they are. Otherwise they are applied to the checkout first.
	DryRun bool

	// At most one of Container, Group and Warm is set. Without any, the sandbox is simply created.

	// Container is a container of the user's own to run in.
	Container *Container
	// Group makes the sandbox one task of a batch, with a copy of the group's snapshot as its workspace.
	Group *Group
	// Warm claims a warm sandbox if there is one, and orders another for the next run.
	Warm *WarmOptions
}

// Shape is the part of a Spec that decides what the provider creates. Runs of the same shape can share a warm sandbox.
type Shape struct {
	// Checkout is the resolved path of the user's checkout.
	Checkout string
	// Settings holds the fields that config.Config.Spec sets. This package fills in the rest.
	Settings  provider.Spec
	Workspace WorkspaceSpec
	// NoCache leaves out the checkout's build and package cache.
	NoCache bool
	// PNPMStore, if set, is the path of pnpm's store on the host. The sandbox gets a store of its own at that path.
	PNPMStore string
	// Agent means that the command is a coding agent. Secret files are then hidden, and the changes are reviewed.
	Agent bool
}

// WorkspaceSpec says what a sandbox sees of the host.
type WorkspaceSpec struct {
	Mode config.WorkspaceMode
	// NoApply leaves the changes pending, for the user to review. It needs a copy.
	NoApply bool
	// Rules.StateDir is filled in by this package.
	Rules workspace.Rules
	// Credentials are the resolved paths of host files that no mount may show.
	Credentials []string
	// Mounts are the user's own mounts.
	Mounts      []provider.Mount
	GitIdentity gitsync.Identity
}

// Description holds the fields of a session.Record that describe the run and not the sandbox.
type Description struct {
	Name, Program, Prompt string
	UniqueName            bool
	Detached, Logged      bool
}

// Container is a container that the user created. parallel-cc neither hardens nor removes it.
type Container struct {
	Name string
	// Workdir is the value of --workdir. Without a copy of the checkout, it is relative to the container's own.
	Workdir string
	// CheckoutDir is the user's working directory, as workspace.Checkout.Dir gives it.
	CheckoutDir string
}

// Precheck may refuse a checkout before a sandbox is created for it. It is called again for each way of providing the
// workspace that is tried.
type Precheck func(context.Context, *workspace.Inspection) error

// NoWorkspace is the Applied.Workspace of a container of the user's own that gets no copy of the checkout.
const NoWorkspace config.WorkspaceMode = "none"

// Applied describes the sandbox that a Spec resulted in.
type Applied struct {
	provider.Applied
	// Handle is the provider's own name for the sandbox.
	Handle string
	// CreatedAt is when this process got the sandbox. It is zero if the provider created none.
	CreatedAt time.Time
	Workspace config.WorkspaceMode
	// Workdir is the command's working directory. It is empty for an attached sandbox.
	Workdir string
	Mounts  []provider.Mount
	// DefaultEnv holds the variables that commands get unless the image or the user sets them.
	DefaultEnv []string
}

func workspaceMode(copied bool) config.WorkspaceMode {
	if copied {
		return config.WorkspaceCopy
	}
	return config.WorkspaceBind
}

// record returns the session record of a new sandbox on a provider.
func (s Spec) record(ctx context.Context, p provider.Provider) session.Record {
	record := session.Record{
		Provider:   p.Name(),
		Checkout:   s.Checkout,
		Name:       s.Description.Name,
		UniqueName: s.Description.UniqueName,
		Program:    s.Description.Program,
		Prompt:     s.Description.Prompt,
		Detached:   s.Description.Detached,
		Logged:     s.Description.Logged,
		Labels:     s.Settings.Labels,
		Network:    s.Settings.Network,
	}
	if s.Container != nil {
		record.Container = s.Container.Name
	} else {
		record.Image = s.Settings.Image
	}
	for _, mount := range s.Workspace.Mounts {
		record.Mounts = append(record.Mounts, mount.Target)
	}
	// Finding the location may cost a request, so it is stored only if another process is likely to need it.
	if s.Lifetime.IsShared() || p.Features().ContextSwitcher != nil {
		record.Engine = locationOf(ctx, p)
	}
	return record
}
