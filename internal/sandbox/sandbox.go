package sandbox

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// queryTimeout bounds a request whose answer is optional, so that a stalled engine does not delay the end of a run.
const queryTimeout = 2 * time.Second

// Sandbox is a connection to a running sandbox. It has what an Owned and an Attached sandbox have in common.
type Sandbox struct {
	manager Manager
	dir     session.Dir
	record  session.Record
	guest   *client.Client
	applied Applied
	// work is nil until the sandbox has a workspace, and so could hold changes.
	work *workspace.Record
	role role
	// deadline, unless it is zero, is when the kept sandbox stops by itself. It also bounds the first command.
	deadline time.Time
	// privacy is what this process's command must not see.
	privacy workspace.Privacy
	// before is the state of the checkout before an agent ran, for the review. It may be nil.
	before *workspace.FileScan
}

// role is this process's relation to a sandbox.
type role struct {
	// attached means that another process created the sandbox.
	attached bool
	// kept is the stored description of a shared sandbox, as it was when this process wrote or read it. It is nil
	// unless this process syncs the workspace, and so also until the owner has shared the sandbox.
	kept *session.Kept
}

func (r role) isShared() bool { return r.kept != nil }

// ID returns the id of the sandbox and its session.
func (s *Sandbox) ID() provider.ID { return s.dir.ID() }

// Dir returns the files of the sandbox's session.
func (s *Sandbox) Dir() session.Dir { return s.dir }

// Applied describes the sandbox. For an owned sandbox, it is empty until Start has returned.
func (s *Sandbox) Applied() Applied { return s.applied }

// Guest returns the tunnel to the sandbox, for requests other than the user's command.
func (s *Sandbox) Guest() *client.Client { return s.guest }

// Workspace returns the sandbox's workspace, or nil if it has none.
func (s *Sandbox) Workspace() *workspace.Record { return s.work }

// IsShared reports whether other processes may sync the sandbox's workspace with the host.
func (s *Sandbox) IsShared() bool { return s.role.isShared() }

// IsAttached reports whether another process created the sandbox.
func (s *Sandbox) IsAttached() bool { return s.role.attached }

// IsUsersContainer reports whether the sandbox is a container of the user's own.
func (s *Sandbox) IsUsersContainer() bool { return s.record.Container != "" }

// Provider returns the provider that has the sandbox.
func (s *Sandbox) Provider() provider.Provider { return s.manager.Provider }

// Exec starts the user's command. Cancelling ctx kills the command.
func (s *Sandbox) Exec(ctx context.Context, command client.Command) *client.Process {
	// If the sandbox stays after this process disconnects, the command's background processes stay too.
	command.KeepBackground = s.role.isShared() && (s.role.attached || !s.role.kept.AutoRemove)
	if s.role.attached {
		command.EnvFile = path.Join(provider.RuntimeDir, variablesFile)
	}
	if !s.deadline.IsZero() {
		command.Timeout = max(time.Until(s.deadline), time.Millisecond)
	}
	return s.guest.Start(ctx, command)
}

// WriteHome puts files into the sandbox's home directory. It never writes into a mount or a container of the user's
// own. A failure is only logged, because a mount may have made the directory read-only.
func (s *Sandbox) WriteHome(ctx context.Context, files ...client.File) {
	if s.IsUsersContainer() || len(files) == 0 {
		return
	}
	isInMount := func(file client.File) bool {
		return slices.ContainsFunc(s.applied.Mounts, func(mount provider.Mount) bool {
			_, inside := fsutil.Below(mount.Target, path.Join(provider.HomeDir, file.Name))
			return inside
		})
	}
	files = slices.DeleteFunc(slices.Clone(files), isInMount)
	if err := s.guest.Put(ctx, provider.HomeDir, files...); err != nil {
		s.manager.Log.Debugf("could not write configuration files to the sandbox's home directory: %v", err)
	}
}

// CurrentLimits returns the limits on memory and processes, which `sandbox update` may have changed since the start.
func (s *Sandbox) CurrentLimits(ctx context.Context) (memory, pids int64) {
	meter := s.manager.Provider.Features().Meter
	if meter != nil && (s.role.isShared() || s.role.attached) {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		if usage, err := meter.Measure(ctx, s.ID()); err == nil {
			return usage.MemoryLimit, usage.PidsLimit
		}
	}
	return s.applied.Limits.Memory.Value, s.applied.Limits.Pids.Value
}

// Explain adds a hint to an error which means that the sandbox was lost under a command, or lost a protective mount.
// It returns any other error unchanged.
func (s *Sandbox) Explain(err error) error {
	if !errors.Is(err, client.ErrLost) || hint.Of(err) != "" {
		return explainLostMount(s.dir, err)
	}
	if s.manager.Provider.Capabilities().Remote {
		return hint.With(err, "the connection may have dropped; a remote sandbox also ends its command "+
			"after 45 seconds without contact with the host, such as after Ctrl-Z or while the host sleeps")
	}
	return hint.With(err, "the sandbox may have been removed or run out of memory, "+
		"or the container engine may have stopped; check with `parallel-cc doctor`")
}

// disconnect closes the tunnel, if it is open. That ends a sandbox which is not shared.
func (s *Sandbox) disconnect() {
	if s.guest != nil {
		_ = s.guest.Close()
		s.guest = nil
	}
}

func (s *Sandbox) changes() changeSet {
	return changeSet{manager: s.manager, record: s.record, work: s.work}
}

func (s *Sandbox) syncer() syncer { return syncer{changeSet: s.changes()} }

// review lists what an agent has changed. It returns nil for any other command.
func (s *Sandbox) review(ctx context.Context) *workspace.Review {
	if !s.privacy.Agent {
		return nil
	}
	return new(s.changes().pending().Review(ctx, s.before))
}

// syncAfterCommand applies the changes of a shared sandbox, which goes on running. The result is valid after an error.
func (s *Sandbox) syncAfterCommand(ctx context.Context) (Changes, error) {
	result, err := s.syncer().sync(ctx, s.guest, toHost)
	changes := Changes{ApplyResult: result}
	if !s.privacy.Agent {
		return changes, err
	}
	if s.work.NoApply {
		// The sync has left the changes in the sandbox, so they must be collected for the review.
		_ = s.syncer().withCollected(ctx, s.guest, func() error {
			changes.Review = s.review(ctx)
			return nil
		})
	}
	if changes.Review == nil {
		changes.Review = s.review(ctx)
	}
	return changes, err
}

// recordOwnFiles notes the private files, such as keys, that the command has written to a shared sandbox's checkout.
// Otherwise the next command would be refused, as if the user had put those files there.
func (s *Sandbox) recordOwnFiles(ctx context.Context, detached bool) {
	privacy := s.privacy
	if detached {
		privacy.Agent = false // The user went on working meanwhile, so no later agent may see these files.
	}
	err := s.syncer().updateBindMount(ctx, func() error { return workspace.RecordOwnFiles(ctx, s.work, privacy) })
	if err != nil {
		s.manager.Log.Debugf("could not record the secret files that this command created, "+
			"so the next command may be refused: %v", err)
	}
}
