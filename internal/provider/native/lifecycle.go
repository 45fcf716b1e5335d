//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

func (d dir) isRunning() bool {
	lock, err := os.Open(d.file(lockFile))
	if err != nil {
		return false
	}
	defer lock.Close()
	return errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func (d dir) instance(id provider.ID, r record) provider.Instance {
	instance := provider.Instance{ID: id, Handle: handle(id), State: provider.Stopped}
	switch {
	case d.isRunning():
		instance.State = provider.Running
	case !fsutil.Exists(d.file(infoFile)):
		instance.State = provider.Created
	default:
		instance.VolumeOnly = !r.Keep
	}
	return instance
}

// Inspect implements provider.Provider.
func (p *Provider) Inspect(_ context.Context, id provider.ID) (provider.Instance, error) {
	d, err := p.dirOf(id)
	if err != nil {
		return provider.Instance{}, err
	}
	r, err := d.load()
	if instance := d.instance(id, r); err != nil || !instance.VolumeOnly {
		return instance, err
	}
	return provider.Instance{}, fmt.Errorf("%w: %s", provider.ErrNotFound, id)
}

// List implements provider.Provider.
func (p *Provider) List(_ context.Context, owner string) (instances []provider.Instance, err error) {
	entries, err := os.ReadDir(p.options.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		id := provider.ID(entry.Name())
		d, invalid := p.dirOf(id)
		// One with no record was being made or removed. No other owner has this directory.
		if r, err := d.load(); invalid == nil && (r.Owner == owner || errors.Is(err, provider.ErrNotFound)) {
			instances = append(instances, d.instance(id, r))
		}
	}
	return instances, err
}

// stop returns once no process of the sandbox is left. It is given patience to end by itself.
func (p *Provider) stop(ctx context.Context, id provider.ID, patience time.Duration) (d dir, err error) {
	if d, err = p.dirOf(id); err != nil {
		return d, err
	}
	c := p.recall(id)
	if p.made.Delete(id); c != nil && c.first != nil {
		_ = c.first.Close()
	}
	var info struct {
		Pid int `json:"child-pid"`
	}
	for began := time.Now(); d.isRunning(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			return d, fmt.Errorf("stop the sandbox: %w", context.Cause(ctx))
		}
		if time.Since(began) < patience || json.Unmarshal([]byte(readText(d.file(infoFile))), &info) != nil || info.Pid < 2 {
			continue
		}
		// The handle is to init if the lock is held after it was taken, and so never to a process that reused the id.
		if init, err := os.FindProcess(info.Pid); err == nil {
			if d.isRunning() {
				_ = init.Kill() // it may have ended just now
			}
			_ = init.Release()
		}
	}
	// Init lets go of the lock before the kernel has ended the others.
	if c != nil && c.exited != nil {
		select {
		case <-c.exited:
		case <-ctx.Done():
		}
	}
	for info.Pid > 0 && isEnding(info.Pid) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	r, _ := d.load() // one that is damaged names no cgroup
	return d, errors.Join(r.release(ctx), context.Cause(ctx))
}

// isEnding reports whether a process has begun to exit, and is not yet a zombie.
func isEnding(pid int) bool {
	const exiting = 4 // PF_EXITING
	stat := readText("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 7 {
		return false
	}
	flags, _ := strconv.ParseUint(fields[6], 10, 64)
	return fields[0] != "Z" && flags&exiting != 0
}

// RemoveKeepVolumes implements provider.VolumeProvider.
func (p *Provider) RemoveKeepVolumes(ctx context.Context, id provider.ID) error {
	_, err := p.stop(ctx, id, 0)
	return err
}

// PruneCaches implements provider.VolumeProvider. The back end keeps none of its own.
func (*Provider) PruneCaches(context.Context, string) ([]string, error) { return nil, nil }

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, id provider.ID) error {
	d, err := p.stop(ctx, id, 0)
	if err != nil {
		return err
	}
	return fsutil.RemoveAll(string(d))
}

// Hibernate implements provider.Hibernator.
func (p *Provider) Hibernate(ctx context.Context, id provider.ID, how provider.HibernateMethod, patience time.Duration) error {
	if how != provider.Stop {
		return hint.New("the provider native can stop a sandbox, but not keep its processes", "leave out --pause")
	}
	_, err := p.stop(ctx, id, patience)
	return err
}

// Resume implements provider.Hibernator.
func (p *Provider) Resume(ctx context.Context, id provider.ID, _ provider.HibernateMethod) (preserved bool, err error) {
	d, err := p.dirOf(id)
	if err != nil || d.isRunning() {
		return err == nil, err
	}
	r, err := d.load()
	if err != nil {
		return false, err
	}
	if a := p.findAuthority(r.mounts()); r.Scope && (len(a.controllers) == 0 || len(a.parents) > 0) {
		return false, hint.New("the sandbox's limits need a systemd scope, and systemd cannot be reached from here", "resume it from a login session, where XDG_RUNTIME_DIR is set")
	}
	c := &child{}
	if c.bubblewrap, err = p.findBubblewrap(r.mounts()); err != nil {
		return false, err
	}
	conn, err := p.start(ctx, id, c)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	_, err = (&firstConn{conn, p, c}).Read(make([]byte, 1)) // the guest's greeting
	return false, err
}

// Features implements provider.Provider.
func (p *Provider) Features() provider.Features {
	return provider.Features{Detector: p, Volumes: p, Hibernator: p}
}
