package sandbox

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/bindmount"
)

// seesCheckout reports whether a sandbox sees the same files in its workspace as the host sees in the checkout.
func seesCheckout(ctx context.Context, guest *client.Client, checkout string, mountTargets []string) (bool, error) {
	const attempts = 3 // The checkout's only file may change between the host's look and the guest's.
	for range attempts {
		probe := bindmount.NewProbe(checkout, mountTargets)
		answer, err := guest.Examine(ctx, tunnel.Examine{Paths: probe.Paths})
		if err != nil {
			return false, err
		}
		if probe.Matches(answer.Files) {
			return true, nil
		}
	}
	return false, nil
}

// bypassError means that the engine's file share ignores letter case while mounts do not, so that another spelling of a
// protected path reaches the file underneath the mount.
type bypassError struct {
	spelling string
	// copyWouldHelp means that the path is in the checkout, so that a copied workspace would not have the problem.
	copyWouldHelp bool
}

func (e bypassError) Error() string {
	return fmt.Sprintf("the container engine's file sharing is case-insensitive, "+
		"so %.500s would give access to a path that must be hidden or read-only", e.spelling)
}

// Is makes --workspace auto fall back to a copy, if that would help.
func (e bypassError) Is(target error) bool {
	return e.copyWouldHelp && target == provider.ErrBindUnavailable
}

func explainBypass(spelling string, copied bool) error {
	if _, inCheckout := fsutil.Below(provider.WorkspaceDir, spelling); inCheckout && !copied {
		return hint.With(bypassError{spelling: spelling, copyWouldHelp: true},
			"use --workspace auto or --workspace copy")
	}
	return hint.With(bypassError{spelling: spelling},
		"remove that --mount, or mount a subdirectory that has no hidden or read-only files")
}

// explainLostMount adds a hint to a client.MountLostError, and returns any other error unchanged.
func explainLostMount(dir session.Dir, err error) error {
	if !errors.As(err, new(*client.MountLostError)) {
		return err
	}
	if dir.IsKept() {
		resume := hintCommand("resume", dir.ID())
		return hint.With(err, "the sandbox's files are kept; "+resume+" restarts it with its mounts")
	}
	return hint.With(err, "the command's changes are kept; run it again, "+
		"and add --workspace copy if that path changes during runs")
}

// needsNewSandbox adds the hint for a sandbox that cannot be made safe again. It returns nil if err is nil.
func needsNewSandbox(id provider.ID, err error) error {
	return hint.With(err,
		"remove the sandbox with "+hintCommand("kill", id)+", which keeps its changes, and create a new one")
}
