package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

// canaryFile is the file that a canary writes to its workspace.
const canaryFile = "written-inside"

// canaryMode says how a canary is set up. By default it mounts a checkout, and has the default user.
type canaryMode struct {
	startTimeout time.Duration
	user         string
	// usesVolume puts the workspace on a volume, and mounts no checkout.
	usesVolume bool
	// remote means that the provider cannot see the host's files. It counts only with usesVolume.
	remote bool
}

// runCanary creates, inspects and destroys one sandbox. The sandbox has a temporary state directory and a temporary
// checkout, so that the user's own stay untouched.
func (d Doctor) runCanary(ctx context.Context, providerName string, mode canaryMode) (_ evidence, err error) {
	tempDir, err := createTempDir(d.Store)
	if err != nil {
		return evidence{}, err
	}
	defer func() { err = errors.Join(err, fsutil.RemoveAll(tempDir)) }()
	stateDir, err := fsutil.Resolve(tempDir)
	if err != nil {
		return evidence{}, err
	}
	registry := d.Providers(session.StateDir{Path: stateDir})
	defer registry.Close()
	p, err := registry.Choose(providerName)
	if err != nil {
		return evidence{}, err
	}
	c := canary{provider: p, checkout: filepath.Join(stateDir, "checkout")}
	if err := os.Mkdir(c.checkout, 0o700); err != nil {
		return evidence{}, err
	}
	c.spec = canarySpec(d.Config.For(providerName).Spec(), p.Capabilities(), mode, stateDir, c.checkout)

	found, err := c.inspect(ctx, mode.startTimeout)
	// Even a failed start may have created something. A failed removal does not keep other sandboxes from running.
	if destroyErr := c.destroy(ctx); destroyErr != nil {
		detail := fmt.Sprintf("the test sandbox %s may not have been removed: %v", c.spec.ID, destroyErr)
		found.cleanupChecks = []provider.Check{warning("canary cleanup", detail, hint.Of(destroyErr))}
	}
	return found, err
}

// canarySpec adapts the spec that the user's settings describe.
func canarySpec(
	spec provider.Spec, capabilities provider.Capabilities, mode canaryMode, stateDir, checkout string,
) provider.Spec {
	spec.ID = provider.NewID()
	spec.Owner = "doctor-" + string(spec.ID)
	spec.User = mode.user
	spec.Scratch = stateDir
	// A remote provider keeps the user's two settings, because only a real sandbox can show whether they work there.
	if !capabilities.Remote {
		spec.Pull = provider.PullNever
		spec.Network = provider.NetworkNone
	}
	if !mode.usesVolume {
		spec.Mounts = []provider.Mount{{Source: checkout, Target: provider.WorkspaceDir, Writable: true}}
		return spec
	}
	spec.Mounts = nil
	spec.WorkspaceVolume = true
	spec.Remote = mode.remote
	return spec
}

// canary is one short-lived sandbox.
type canary struct {
	provider provider.Provider
	spec     provider.Spec
	// checkout is the host's directory that the sandbox mounts, unless its workspace is a volume.
	checkout string
}

// inspect creates the sandbox, and gathers the evidence. The guest does all the work inside, so that the image needs no
// shell.
func (c canary) inspect(ctx context.Context, startTimeout time.Duration) (evidence, error) {
	timeoutErr := hint.New(fmt.Sprintf("the test sandbox did not start within %s", startTimeout), retryRemedy)
	startCtx, cancel := context.WithTimeoutCause(ctx, startTimeout, timeoutErr)
	defer cancel()
	instance, err := c.provider.Create(startCtx, c.spec)
	if err != nil {
		return evidence{}, err
	}
	guest, err := client.Connect(startCtx, c.provider, c.spec.ID)
	if err != nil {
		return evidence{}, err
	}
	defer guest.Close()
	answer, err := guest.Examine(startCtx, tunnel.Examine{Confinement: true})
	if err != nil {
		return evidence{}, err
	}
	err = guest.Put(startCtx, provider.WorkspaceDir, client.File{Name: canaryFile})
	if errors.As(err, new(*tunnel.Failure)) {
		err = fmt.Errorf("the test sandbox cannot write to its checkout: %w", err)
		return evidence{}, hint.With(err, ownershipRemedy)
	}
	if err != nil {
		return evidence{}, err
	}
	found := evidence{applied: instance.Applied, network: c.spec.Network, inside: answer.Confinement}
	if !c.spec.WorkspaceVolume {
		found.sandboxFile, found.hostFile, err = c.statFiles()
		if err != nil {
			return evidence{}, err
		}
	}
	found.serviceChecks = append(checkEgress(ctx, guest), checkAgent(ctx, guest, c.provider.Capabilities()))
	return found, nil
}

// statFiles returns the host's view of a file that the sandbox has written, and of one that the host has.
func (c canary) statFiles() (sandboxFile, hostFile os.FileInfo, err error) {
	sandboxFile, err = os.Stat(filepath.Join(c.checkout, canaryFile))
	if err != nil {
		err = fmt.Errorf("%w: a file written in the test sandbox is missing on the host", provider.ErrBindUnavailable)
		return nil, nil, hint.With(err, provider.BindUnavailableHint)
	}
	hostFile, err = os.Stat(c.checkout)
	return sandboxFile, hostFile, err
}

// destroy removes the sandbox and the cache volumes of its made-up owner, even if ctx has ended.
func (c canary) destroy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepTimeout)
	defer cancel()
	err := c.provider.Destroy(ctx, c.spec.ID)
	if volumes := c.provider.Features().Volumes; volumes != nil && c.spec.Remote {
		_, _ = volumes.PruneCaches(ctx, c.spec.Owner) // A cache that stays does not keep a sandbox from running.
	}
	return err
}
