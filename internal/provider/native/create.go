//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Create implements provider.Provider. It writes the sandbox's directory. It starts the sandbox only after a Prefetch;
// see createWithImage.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	dir, err := p.dirOf(spec.ID)
	if err != nil {
		return provider.Instance{}, err
	}
	if err := p.validateSpec(spec); err != nil {
		return provider.Instance{}, err
	}
	// If a new, empty workspace took its place, the sandbox would seem to have deleted every file.
	if spec.ReuseVolume && !fsutil.IsDir(dir.path(workspaceDir)) {
		return provider.Instance{}, fmt.Errorf("%w: %s is missing", provider.ErrFilesGone, dir.path(workspaceDir))
	}
	bubblewrap, err := p.findBubblewrap(spec.Mounts)
	if err != nil {
		return provider.Instance{}, err
	}
	if err := checkShmSize(ctx, bubblewrap, spec.ShmSize); err != nil {
		return provider.Instance{}, err
	}
	limits, err := p.planLimits(spec)
	if err != nil {
		return provider.Instance{}, err
	}
	guest, err := p.options.Guests.Path(ctx, runtime.GOARCH)
	if err != nil {
		return provider.Instance{}, err
	}
	c := creation{spec: spec, dir: dir, bubblewrap: bubblewrap, guest: guest, limits: limits}
	applied, err := p.createWithImage(ctx, c)
	if err != nil {
		return provider.Instance{}, err
	}
	if spec.Network == provider.NetworkHost {
		p.options.Log.Warnf(
			"with --network host, the sandbox can reach every network service and abstract Unix socket on the host")
	}
	return provider.Instance{ID: spec.ID, Handle: handleOf(spec.ID), State: provider.Created, Applied: applied}, nil
}

// creation holds what Create has found out before it turns to the image.
type creation struct {
	spec provider.Spec
	dir  sandboxDir
	// bubblewrap and guest are the host paths of those programs.
	bubblewrap, guest string
	limits            limitPlan
}

// createStopped creates a sandbox that has yet to be started. It takes over the image, which may be nil.
func (p *Provider) createStopped(ctx context.Context, c creation, image *openImage) (provider.Applied, error) {
	applied, err := p.writeSandbox(ctx, c, image)
	if err != nil {
		image.close()
		return provider.Applied{}, err
	}
	p.addProcess(c.spec.ID, &process{program: c.bubblewrap, dir: c.dir, image: image})
	return applied, nil
}

// writeSandbox plans what the sandbox sees, and fills its directory.
func (p *Provider) writeSandbox(ctx context.Context, c creation, image *openImage) (provider.Applied, error) {
	layout, err := p.chooseLayout(ctx, c, image)
	if err != nil {
		return provider.Applied{}, err
	}
	r := newRecord(c.spec, layout, c.limits)
	if err := c.dir.populate(r, layout); err != nil {
		return provider.Applied{}, fmt.Errorf("create the sandbox's directory: %w", err)
	}
	if r.hasLayer() {
		if err := c.dir.createLayer(imageTree(image.Root), layout.layerEntries); err != nil {
			return provider.Applied{}, fmt.Errorf("create the sandbox's writable layer: %w", err)
		}
	}
	applied := provider.Applied{
		User:        hostUser(),
		Limits:      c.limits.applied,
		Cache:       c.spec.Cache != "",
		HostUser:    true,
		Guest:       provider.GuestPath,
		HiddenPaths: layout.hiddenPaths,
		HostPaths:   layout.hostPaths.HostPathResult,
	}
	if r.Image != nil {
		applied.Image = r.Image.ID
		applied.ReadOnly = !r.Image.HasLayer
	}
	return applied, nil
}

func (p *Provider) chooseLayout(ctx context.Context, c creation, image *openImage) (layout, error) {
	if image == nil {
		return p.planLayout(c.spec, c.dir, c.guest)
	}
	hasLayer, err := p.chooseLayer(ctx, c.spec, c.bubblewrap, c.dir, image.Image)
	if err != nil {
		return layout{}, err
	}
	return p.planImageLayout(c.spec, c.dir, c.guest, image.Image, hasLayer)
}

// validateSpec refuses the settings that this provider cannot honour.
func (p *Provider) validateSpec(spec provider.Spec) error {
	switch {
	case p.options.HasPullFlag && spec.Image == "" && !spec.ReuseVolume:
		return settingError("pull", "without an image, the native provider uses the host's tools and pulls nothing",
			"name an image with --image, or run without --pull")
	case spec.Runtime != "":
		return settingError("runtime", "the native provider does not support container runtimes",
			"run without --runtime, or use --provider docker")
	case spec.User != "" && spec.User != fmt.Sprint(os.Getuid()) && spec.User != hostUser():
		return settingError("user", "the native provider can run commands only as your own user",
			"run without --user, or use --provider docker")
	case spec.Network != "" && spec.Network != provider.NetworkNone && spec.Network != provider.NetworkHost:
		return settingError("network", "the native provider does not support the network "+spec.Network,
			"allow specific hosts with --allow-host, or use --network host")
	}
	return nil
}

func settingError(setting, message, remedy string) error {
	return &provider.SettingError{Setting: setting, Err: hint.New(message, remedy)}
}

func newRecord(spec provider.Spec, layout layout, limits limitPlan) record {
	r := record{
		Owner:           spec.Owner,
		Keep:            spec.Keep,
		WorkspaceVolume: spec.WorkspaceVolume,
		Args:            layout.args,
		Limits:          limitValues(limits.applied),
		Cgroups:         limits.cgroups,
		Scope:           limits.scope,
		Cache:           spec.Cache,
		Image:           layout.image,
	}
	r.Version = r.version()
	return r
}

// populate writes the record, and creates the files and directories that the sandbox mounts.
func (d sandboxDir) populate(r record, layout layout) error {
	// The record comes first, because the cleanup of abandoned sandboxes looks for it.
	if err := d.saveRecord(r); err != nil {
		return err
	}
	if err := d.createMounted(r, layout.files); err != nil {
		return err
	}
	if err := layout.hostPaths.createLinks(); err != nil {
		return err
	}
	// A reused directory has the info file of its last start, which would make the new sandbox look stopped.
	return os.RemoveAll(d.path(infoFile))
}

// createMounted creates those of the sandbox's own directories and files that it mounts.
func (d sandboxDir) createMounted(r record, files []ownFile) error {
	mounts := parseMounts(r.Args)
	for name, mode := range map[string]fs.FileMode{
		homeDir:      0o700,
		tmpDir:       fs.ModeSticky | 0o777,
		varTmpDir:    fs.ModeSticky | 0o777,
		zonesDir:     0o755,
		workspaceDir: 0o755,
	} {
		dir := d.path(name)
		if !slices.ContainsFunc(mounts, func(l layer) bool { return l.source == dir }) || fsutil.Exists(dir) {
			continue
		}
		if err := errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, mode)); err != nil {
			return err
		}
	}
	// Any start may need the blank file, to hide a socket.
	for _, file := range append(files, ownFile{name: blankFile}) {
		if err := os.WriteFile(d.path(file.name), []byte(file.content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
