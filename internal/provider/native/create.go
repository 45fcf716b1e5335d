//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Create implements provider.Provider. It only writes the sandbox's directory, and starts no process.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	dir, err := p.dirOf(spec.ID)
	if err != nil {
		return provider.Instance{}, err
	}
	if err := validateSpec(spec); err != nil {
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
	layout, err := p.planLayout(spec, dir, guest)
	if err != nil {
		return provider.Instance{}, err
	}

	r := newRecord(spec, layout, limits)
	if err := dir.populate(r, layout); err != nil {
		return provider.Instance{}, fmt.Errorf("create the sandbox's directory: %w", err)
	}
	if spec.Network == provider.NetworkHost {
		p.options.Log.Warnf(
			"with --network host, the sandbox can reach every network service and abstract Unix socket on the host")
	}
	p.addProcess(spec.ID, &process{program: bubblewrap, dir: dir})
	applied := provider.Applied{
		User:        hostUser(),
		Limits:      limits.applied,
		Cache:       spec.Cache != "",
		HostUser:    true,
		Guest:       provider.GuestPath,
		HiddenPaths: r.hiddenPaths(dir.path(blankFile)),
		HostPaths:   layout.hostPaths.HostPathResult,
	}
	return provider.Instance{ID: spec.ID, Handle: handleOf(spec.ID), State: provider.Created, Applied: applied}, nil
}

// validateSpec refuses the settings that this provider cannot honour.
func validateSpec(spec provider.Spec) error {
	switch {
	case spec.Image != "":
		return hint.New("the native provider uses the host's own tools, and cannot run the image "+spec.Image,
			"use --provider docker")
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
	return record{
		Version:         recordVersion,
		Owner:           spec.Owner,
		Keep:            spec.Keep,
		WorkspaceVolume: spec.WorkspaceVolume,
		Args:            layout.args,
		Limits:          limitValues(limits.applied),
		Cgroups:         limits.cgroups,
		Scope:           limits.scope,
	}
}

// populate writes the record, and creates the files and directories that the sandbox mounts.
func (d sandboxDir) populate(r record, layout layout) error {
	// The record comes first, because the cleanup of abandoned sandboxes looks for it.
	if err := d.saveRecord(r); err != nil {
		return err
	}
	if err := d.makeWritableDirs(r.WorkspaceVolume); err != nil {
		return err
	}
	if err := layout.hostPaths.createLinks(); err != nil {
		return err
	}
	if err := fsutil.WriteVolatile(d.path(passwdFile), []byte(passwdFor(layout.userName)), 0o644); err != nil {
		return err
	}
	if err := os.WriteFile(d.path(blankFile), nil, 0o644); err != nil {
		return err
	}
	if err := d.writeResolverFiles(); err != nil {
		return err
	}
	// A reused directory has the info file of its last start, which would make the new sandbox look stopped.
	return os.RemoveAll(d.path(infoFile))
}

func (d sandboxDir) makeWritableDirs(withWorkspace bool) error {
	if err := os.MkdirAll(d.path(homeDir), 0o700); err != nil {
		return err
	}
	for _, name := range []string{tmpDir, varTmpDir} {
		if err := os.MkdirAll(d.path(name), 0o700); err != nil {
			return err
		}
		if err := os.Chmod(d.path(name), fs.ModeSticky|0o777); err != nil {
			return err
		}
	}
	if !withWorkspace {
		return nil
	}
	return os.MkdirAll(d.path(workspaceDir), 0o755)
}
