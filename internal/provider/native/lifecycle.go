//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Inspect implements provider.Provider.
func (p *Provider) Inspect(_ context.Context, id provider.ID) (provider.Instance, error) {
	dir, err := p.dirOf(id)
	if err != nil {
		return provider.Instance{}, err
	}
	r, err := dir.loadRecord()
	if err != nil {
		return provider.Instance{}, err
	}
	instance := dir.instance(id, r)
	if instance.VolumeOnly {
		return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
	}
	return instance, nil
}

// List implements provider.Provider.
func (p *Provider) List(_ context.Context, owner string) ([]provider.Instance, error) {
	entries, readErr := os.ReadDir(p.options.Dir)
	if errors.Is(readErr, fs.ErrNotExist) {
		return nil, nil
	}
	var instances []provider.Instance
	for _, entry := range entries {
		id := provider.ID(entry.Name())
		dir, err := p.dirOf(id)
		if err != nil {
			continue
		}
		// A sandbox without a record was interrupted while it was being created or removed.
		// It belongs to this owner, because no other owner uses Options.Dir.
		if r, err := dir.loadRecord(); r.Owner == owner || errors.Is(err, provider.ErrNotFound) {
			instances = append(instances, dir.instance(id, r))
		}
	}
	return instances, readErr
}

func (d sandboxDir) instance(id provider.ID, r record) provider.Instance {
	instance := provider.Instance{ID: id, Handle: handleOf(id)}
	switch {
	case d.isRunning():
		instance.State = provider.Running
	case !fsutil.Exists(d.path(infoFile)):
		instance.State = provider.Created
	default:
		instance.State = provider.Stopped
		instance.VolumeOnly = !r.Keep
	}
	return instance
}

// RemoveKeepVolumes implements provider.VolumeProvider.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	return p.stop(ctx, id, 0)
}

// PruneCaches implements provider.VolumeProvider. This provider keeps no caches of its own.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	dir, err := p.dirOf(id)
	if err != nil {
		return err
	}
	bwrap := p.takeProcess(id)
	// The release comes last, so that the unmount it allows does not write files to disk that are about to be deleted.
	defer bwrap.release()
	if err := dir.stop(ctx, bwrap, 0); err != nil {
		return err
	}
	return fsutil.RemoveAll(string(dir))
}

// Hibernate implements provider.Hibernator.
func (p *Provider) Hibernate(
	ctx context.Context, id provider.ID, method provider.HibernateMethod, stopTimeout time.Duration,
) error {
	if method != provider.Stop {
		return hint.New("the native provider can stop a sandbox, but cannot keep its processes",
			"hibernate the sandbox without --pause")
	}
	return p.stop(ctx, id, stopTimeout)
}

// Resume implements provider.Hibernator.
func (p *Provider) Resume(ctx context.Context, id provider.ID, _ provider.HibernateMethod) (preserved bool, err error) {
	dir, err := p.dirOf(id)
	if err != nil {
		return false, err
	}
	if dir.isRunning() {
		return true, nil
	}
	return false, p.restart(ctx, id, dir)
}

// restart starts a stopped sandbox, and waits until its guest answers.
func (p *Provider) restart(ctx context.Context, id provider.ID, dir sandboxDir) error {
	r, err := dir.loadRecord()
	if err != nil {
		return err
	}
	if r.Scope && !p.findLimiter(r.mounts()).usesSystemd() {
		return hint.New("the sandbox's resource limits need systemd, which cannot be reached from this session",
			"resume the sandbox from a login session, where XDG_RUNTIME_DIR is set")
	}
	bubblewrap, err := p.findBubblewrap(r.mounts())
	if err != nil {
		return err
	}
	image, err := p.reopenImage(ctx, r)
	if err != nil {
		return err
	}
	defer image.close()
	conn, err := p.start(ctx, id, &process{program: bubblewrap, dir: dir, image: image})
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1)) // This is the first byte of the guest's greeting.
	return err
}
