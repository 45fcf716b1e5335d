//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Provider implements provider.Provider.
type Provider struct {
	options Options
	// made holds, by id, the *child of each sandbox that this process has created or resumed.
	made sync.Map
}

// New returns the back end.
func New(options Options) *Provider { return &Provider{options: options} }

// recordVersion is the format of sandbox.json.
const recordVersion = 1

// record is all that it takes to start a sandbox, and to clean up after it. It holds no secret.
type record struct {
	Version      int    `json:"version"`
	Owner        string `json:"owner"`
	Keep         bool   `json:"keep,omitempty"`
	OwnWorkspace bool   `json:"ownWorkspace,omitempty"`
	// Args are bubblewrap's.
	Args   []string `json:"args"`
	Limits limits   `json:"limits"`
	// Cgroups are ours to remove. With Scope, systemd makes the one that there is.
	Cgroups []cgroup `json:"cgroups,omitempty"`
	Scope   bool     `json:"scope,omitempty"`
}

// dir is one sandbox's directory.
type dir string

func (p *Provider) dirOf(id provider.ID) (dir, error) {
	return dir(filepath.Join(p.options.Dir, string(id))), id.Validate()
}

func (d dir) file(name string) string { return filepath.Join(string(d), name) }

// Entries of a sandbox's directory. The lock is held by its init, and so for as long as it runs.
const (
	recordFile    = "sandbox.json"
	lockFile      = "lock"
	socketFile    = "socket"
	infoFile      = "info.json"
	complaintFile = "stderr"
	workspaceDir  = "workspace"
)

func (d dir) load() (r record, err error) {
	content, err := os.ReadFile(d.file(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, fmt.Errorf("%w: %s", provider.ErrNotFound, filepath.Base(string(d)))
	}
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if err != nil || r.Version != recordVersion {
		return r, fmt.Errorf("%s is damaged, or is from a newer parallel-cc", d.file(recordFile))
	}
	return r, nil
}

func (d dir) save(r record) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.Keep || r.OwnWorkspace {
		return fsutil.WriteAtomic(d.file(recordFile), content, 0o600)
	}
	return fsutil.WriteVolatile(d.file(recordFile), content, 0o600)
}

func check(spec provider.Spec) error {
	refuse := func(setting, cause, remedy string) error {
		return &provider.SettingError{Setting: setting, Err: hint.New(cause, remedy)}
	}
	uid, both := fmt.Sprint(os.Getuid()), fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	switch {
	case spec.Image != "":
		return hint.New("the provider native runs this machine's own tools, and cannot run the image "+spec.Image, "use --provider docker")
	case spec.Runtime != "":
		return refuse("runtime", "the provider native has no runtime to choose", "leave it out, or use --provider docker")
	case spec.User != "" && spec.User != uid && spec.User != both:
		return refuse("user", "the provider native runs a command only as you", "leave it out, or use --provider docker")
	case spec.Network != "" && spec.Network != provider.NetworkNone && spec.Network != provider.NetworkHost:
		return refuse("network", "the provider native has no network "+spec.Network, "name hosts with --allow-host, or use --network host")
	}
	return nil
}

// Create implements provider.Provider.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	d, err := p.dirOf(spec.ID)
	if err == nil {
		err = check(spec)
	}
	if err != nil {
		return provider.Instance{}, err
	}
	// A new, empty one would read as every file deleted.
	if spec.ReuseVolume && !fsutil.IsDir(d.file(workspaceDir)) {
		return provider.Instance{}, fmt.Errorf("%w: there is no %s", provider.ErrFilesGone, d.file(workspaceDir))
	}
	r := record{Version: recordVersion, Owner: spec.Owner, Keep: spec.Keep, OwnWorkspace: spec.WorkspaceVolume}
	c := &child{}
	if c.bubblewrap, err = p.findBubblewrap(spec.Mounts); err != nil {
		return provider.Instance{}, err
	}
	applied, err := p.planLimits(spec, &r)
	if err != nil {
		return provider.Instance{}, err
	}
	guest, err := p.options.Guests.Path(ctx, runtime.GOARCH)
	if err != nil {
		return provider.Instance{}, err
	}
	if r.Args, err = p.planView(spec, d, guest); err != nil {
		return provider.Instance{}, err
	}
	if err = d.save(r); err == nil { // first, since it is what a sweep finds
		err = d.furnish(spec)
	}
	if err != nil {
		return provider.Instance{}, fmt.Errorf("make the sandbox's directory: %w", err)
	}
	if spec.Network == provider.NetworkHost {
		p.options.Log.Warnf("with the network host, the sandbox can reach every service of this machine, and its abstract sockets")
	}
	p.made.Store(spec.ID, c)
	return provider.Instance{ID: spec.ID, Handle: handle(spec.ID), State: provider.Created, Applied: provider.Applied{
		User: fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), Limits: applied, Cache: spec.Cache != "", HostUser: true, Guest: provider.GuestPath,
		HiddenPaths: r.covers(d.file("blank")),
	}}, nil
}

func handle(id provider.ID) string { return "parallel-cc-" + string(id) }
