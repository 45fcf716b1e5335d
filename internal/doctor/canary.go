package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

const (
	canaryTimeout     = 15 * time.Second
	slowCanaryTimeout = 3 * time.Minute
	canaryFile        = "written-inside"
)

// evidence is what a canary sandbox showed.
type evidence struct {
	applied provider.Applied
	inside  tunnel.Confinement
	network string
	// file was written inside, and mine by us, as the host sees them. Both are
	// nil if the engine cannot see our files.
	file, mine os.FileInfo
	// access is how the proxy, the broker and the agent did.
	access []provider.Check
}

// canary starts a real sandbox, with a state directory and a checkout of its
// own. Its guest does the looking, so the image needs no shell.
func (d Doctor) canary(ctx context.Context, p provider.Provider, report provider.Report) []provider.Check {
	name := p.Name()
	if !report.Ready {
		return []provider.Check{{Name: "canary", Status: provider.Info, Detail: "not run, since that would fetch or build the image"}}
	}
	timeout := canaryTimeout
	if report.Slow {
		timeout = slowCanaryTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		hint.New(fmt.Sprintf("a sandbox did not start within %s", timeout), "restart the engine, or try again when it is less busy"))
	defer cancel()
	found, err := evidence{}, hint.With(provider.ErrBindUnavailable, provider.BindUnavailableHint)
	if p.Capabilities().BindMounts {
		found, err = d.gatherEvidence(ctx, name, func(*provider.Spec) {})
	}
	if errors.Is(err, provider.ErrBindUnavailable) && d.Config.Sandbox.Workspace != config.WorkspaceBind {
		found, err = d.gatherEvidence(ctx, name, func(spec *provider.Spec) { spec.Mounts, spec.WorkspaceVolume, spec.Remote = nil, true, true })
	}
	if user := d.Config.Sandbox.User; user != "" && err == nil {
		_, err = d.gatherEvidence(ctx, name, func(spec *provider.Spec) {
			spec.User, spec.Mounts, spec.WorkspaceVolume, spec.Remote = user, nil, true, found.file == nil
		})
	}
	if err != nil {
		return []provider.Check{provider.Failed("canary", err)}
	}
	return append(found.checks(d.Config.For(name).Spec()), found.access...)
}

func (d Doctor) gatherEvidence(ctx context.Context, name string, adjust func(*provider.Spec)) (found evidence, err error) {
	scratch, err := scratchDir(d.Store)
	if err == nil {
		scratch, err = fsutil.Resolve(scratch)
	}
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, fsutil.RemoveAll(scratch)) }()
	registry := d.Providers(session.StateDir{Path: scratch})
	defer registry.Close()
	p, err := registry.Choose(name)
	if err != nil {
		return found, err
	}
	checkout := filepath.Join(scratch, "checkout")
	if err := os.Mkdir(checkout, 0o700); err != nil {
		return found, err
	}

	spec := d.Config.For(name).Spec()
	if spec.ID, spec.User = provider.NewID(), ""; !p.Capabilities().Remote { // where nothing else can tell whether these work
		spec.Pull, spec.Network = provider.PullNever, provider.NetworkNone
	}
	spec.Mounts = []provider.Mount{{Source: checkout, Target: provider.WorkspaceDir, Writable: true}}
	spec.Scratch = scratch
	spec.Owner = "doctor-" + string(spec.ID)
	adjust(&spec)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), canaryTimeout)
		defer cancel()
		if removal := p.Destroy(ctx, spec.ID); err == nil {
			err = removal
		}
		if keeper := p.Features().Volumes; keeper != nil && spec.Remote {
			_, _ = keeper.PruneCaches(ctx, spec.Owner)
		}
	}()
	if found, err = observe(ctx, p, spec); err != nil || spec.WorkspaceVolume {
		return found, err
	}
	if found.file, err = os.Stat(filepath.Join(checkout, canaryFile)); err != nil {
		return found, hint.With(fmt.Errorf("%w: what a sandbox wrote did not arrive here", provider.ErrBindUnavailable), provider.BindUnavailableHint)
	}
	found.mine, err = os.Stat(checkout)
	return found, err
}

func observe(ctx context.Context, p provider.Provider, spec provider.Spec) (evidence, error) {
	instance, err := p.Create(ctx, spec)
	if err != nil {
		return evidence{}, err
	}
	box, err := client.Connect(ctx, p, spec.ID)
	if err != nil {
		return evidence{}, err
	}
	defer box.Close()
	answer, err := box.Examine(ctx, tunnel.Examine{Confinement: true})
	if err != nil {
		return evidence{}, err
	}
	if err := box.Put(ctx, provider.WorkspaceDir, client.File{Name: canaryFile}); err != nil {
		return evidence{}, hint.With(fmt.Errorf("a sandbox cannot write to its checkout: %w", err), ownershipRemedy)
	}
	return evidence{applied: instance.Applied, network: spec.Network, inside: answer.Confinement, access: append(tryEgress(ctx, box), tryAgent(ctx, box, p))}, nil
}
