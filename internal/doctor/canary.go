package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	// stepTimeout bounds each step of a canary: its start, each check of a service, and its removal. It is as long as a
	// run waits for an engine, so that a busy engine on which runs work also passes.
	stepTimeout = time.Minute
	// slowStartTimeout is for a provider that reports that its first sandbox may be slow to start.
	slowStartTimeout = 3 * time.Minute

	retryRemedy = "run `parallel-cc doctor` again when the provider is less busy"
)

// checkCanary starts a real sandbox, and checks how it is confined.
func (d Doctor) checkCanary(ctx context.Context, p provider.Provider, report provider.Report) []provider.Check {
	const name = "canary"
	if !report.Ready {
		return []provider.Check{info(name, "no test sandbox was started, because its image would first have to be "+
			"pulled or built")}
	}
	mode := canaryMode{startTimeout: stepTimeout}
	if report.Slow {
		mode.startTimeout = slowStartTimeout
	}
	found, err := d.tryWorkspaceModes(ctx, p, mode)
	if err != nil {
		return []provider.Check{provider.Failed(name, err)}
	}
	// The sandbox so far had the default user. A second one shows whether the configured user can run at all, and which
	// privileges that user has.
	if user := d.Config.Sandbox.User; user != "" {
		mode.user = user
		mode.usesVolume = true
		mode.remote = !found.isMounted()
		asUser, err := d.runCanary(ctx, p.Name(), mode)
		if err != nil {
			return []provider.Check{provider.Failed(name, err)}
		}
		found.inside = asUser.inside
		found.cleanupChecks = append(found.cleanupChecks, asUser.cleanupChecks...)
	}
	return slices.Concat(found.checks(d.Config.For(p.Name()).Spec()), found.serviceChecks, found.cleanupChecks)
}

// tryWorkspaceModes runs a canary with a mounted checkout. Like a run, it falls back to a copy if the provider cannot
// mount the host's files, unless the user has insisted on a mount.
func (d Doctor) tryWorkspaceModes(ctx context.Context, p provider.Provider, mode canaryMode) (evidence, error) {
	found, err := d.tryMount(ctx, p, mode)
	if errors.Is(err, provider.ErrBindUnavailable) && d.Config.Sandbox.Workspace != config.WorkspaceBind {
		mode.usesVolume = true
		mode.remote = true
		return d.runCanary(ctx, p.Name(), mode)
	}
	return found, err
}

func (d Doctor) tryMount(ctx context.Context, p provider.Provider, mode canaryMode) (evidence, error) {
	if !p.Capabilities().BindMounts {
		return evidence{}, hint.With(provider.ErrBindUnavailable, provider.BindUnavailableHint)
	}
	return d.runCanary(ctx, p.Name(), mode)
}

// unfinished is the result of a check that ran out of time. It is no failure, because it shows nothing to be broken.
func unfinished(name string, timeout time.Duration) provider.Check {
	return warning(name, fmt.Sprintf("unknown: the check did not finish within %s", timeout), retryRemedy)
}
