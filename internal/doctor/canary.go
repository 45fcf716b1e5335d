package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	canaryTimeout = 15 * time.Second
	// slowCanaryTimeout is for a provider that reports that its first sandbox may be slow to start.
	slowCanaryTimeout = 3 * time.Minute
)

// checkCanary starts a real sandbox, and checks how it is confined.
func (d Doctor) checkCanary(ctx context.Context, p provider.Provider, report provider.Report) []provider.Check {
	const name = "canary"
	if !report.Ready {
		return []provider.Check{info(name, "not run, since that would fetch or build the image")}
	}
	timeout := canaryTimeout
	if report.Slow {
		timeout = slowCanaryTimeout
	}
	timeoutErr := hint.New(fmt.Sprintf("a sandbox did not start within %s", timeout),
		"restart the engine, or try again when it is less busy")
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutErr)
	defer cancel()

	found, err := d.tryWorkspaceModes(ctx, p)
	if err != nil {
		return []provider.Check{provider.Failed(name, err)}
	}
	// The sandbox so far had the default user. A second one shows whether the configured user can run at all.
	if user := d.Config.Sandbox.User; user != "" {
		mode := canaryMode{user: user, usesVolume: true, remote: !found.isMounted()}
		if _, err := d.runCanary(ctx, p.Name(), mode); err != nil {
			return []provider.Check{provider.Failed(name, err)}
		}
	}
	return append(found.checks(d.Config.For(p.Name()).Spec()), found.serviceChecks...)
}

// tryWorkspaceModes runs a canary with a mounted checkout. Like a run, it falls back to a copy if the provider cannot
// mount the host's files, unless the user has insisted on a mount.
func (d Doctor) tryWorkspaceModes(ctx context.Context, p provider.Provider) (evidence, error) {
	found, err := d.tryMount(ctx, p)
	if errors.Is(err, provider.ErrBindUnavailable) && d.Config.Sandbox.Workspace != config.WorkspaceBind {
		return d.runCanary(ctx, p.Name(), canaryMode{usesVolume: true, remote: true})
	}
	return found, err
}

func (d Doctor) tryMount(ctx context.Context, p provider.Provider) (evidence, error) {
	if !p.Capabilities().BindMounts {
		return evidence{}, hint.With(provider.ErrBindUnavailable, provider.BindUnavailableHint)
	}
	return d.runCanary(ctx, p.Name(), canaryMode{})
}
