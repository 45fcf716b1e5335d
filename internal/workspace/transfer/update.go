package transfer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Adopt notes changes that both sides now have.
func (m Manifest) Adopt(changes Changes) {
	for _, change := range changes {
		if m[string(change.Path)] = (&Sent{State: change.New, Stamp: change.Stamp}); !change.New.exists() {
			delete(m, string(change.Path))
		}
	}
}

func hostStamp(file string, info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), " ", fsutil.Changed(file, info))
}

// Update repeats in a sandbox what has happened here since files were sent, or
// adopted. It takes place only if none of them has changed there too.
type Update struct {
	manifest Manifest
	source   Source
	steps    []tunnel.Step
	// dirs are those that will be made, and written the files that come from memory.
	dirs    Manifest
	written []memoryFile
}

type memoryFile struct {
	name, content string
	modified      time.Time
}

// Update looks at the named files of dir, which are sorted.
func (m Manifest) Update(dir string, names []string) (*Update, error) {
	t, err := openTree(dir)
	if err != nil {
		return nil, err
	}
	defer t.close()
	u := &Update{manifest: m, source: Source{Dir: dir, Names: []string{}}, dirs: Manifest{}}
	var arrivals []tunnel.Step
	for _, name := range names {
		sent, file := m[name], filepath.Join(dir, name)
		if info, err := t.lstat(name); sent != nil && err == nil && sent.Host == hostStamp(file, info) {
			continue
		}
		now, info, err := t.state(name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("copy %s: %w", file, err)
		case sent != nil && now == sent.State:
			sent.Host = hostStamp(file, info)
			continue
		case sent != nil && now.Kind != sent.Kind:
			u.Add(tunnel.Delete, name)
		}
		if now.Kind == tunnel.Directory {
			arrivals, u.dirs[name] = append(arrivals, tunnel.Step{Path: tunnel.Raw(name), Action: tunnel.MakeDir, Stamp: tunnel.AnyStamp, Mode: now.Mode}), &Sent{State: now}
		} else if now.Hash != "" {
			arrivals, u.source.Names = append(arrivals, u.step(tunnel.Put, name)), append(u.source.Names, name)
		}
	}
	slices.Reverse(u.steps) // out from the leaves
	u.steps = append(u.steps, arrivals...)
	return u, nil
}

// step expects a path to be as it was last collected.
func (u *Update) step(action tunnel.Action, name string) tunnel.Step {
	step := tunnel.Step{Path: tunnel.Raw(name), Action: action}
	if sent := u.manifest[name]; action == tunnel.Lock || (sent != nil && sent.Kind == tunnel.Directory) {
		step.Stamp = tunnel.AnyStamp
	} else if sent != nil {
		step.Stamp = sent.Stamp
	}
	return step
}

// Add adds a step that needs no content.
func (u *Update) Add(action tunnel.Action, names ...string) {
	for _, name := range names {
		u.steps = append(u.steps, u.step(action, name))
	}
}

// Write adds a file. The manifest does not learn of it, so it comes back with the next Receive.
func (u *Update) Write(name, content string, modified time.Time) {
	u.Add(tunnel.Put, name)
	u.written = append(u.written, memoryFile{name, content, modified})
}

// Replaces reports whether one of the files that Update has looked at is to be sent.
func (u *Update) Replaces(name string) bool {
	_, found := slices.BinarySearch(u.source.Names, name)
	return found
}

// Apply goes by way of staging, a directory that is no part of the workspace. What
// it sends has no stamp, so the next Receive looks at its content.
func (u *Update) Apply(ctx context.Context, box Box, staging string) error {
	if len(u.steps) == 0 {
		return nil
	}
	staging = path.Join(provider.WorkspaceDir, staging)
	sent, err := Upload(ctx, box, staging, []Source{u.source}, func(int, int64) {})
	for _, file := range u.written {
		if err == nil {
			_, err = uploadContent(ctx, box, staging, file)
		}
	}
	if err == nil && len(sent) != len(u.source.Names) {
		err = errors.New("files were deleted here while they were copied")
	}
	if err == nil {
		err = box.Swap(ctx, provider.WorkspaceDir, staging, u.steps)
	}
	if err != nil {
		return err
	}
	for _, step := range u.steps {
		if step.Action == tunnel.Delete && fsutil.GitPrefix(string(step.Path)) == "" {
			delete(u.manifest, string(step.Path))
		}
	}
	maps.Copy(u.manifest, u.dirs)
	maps.Copy(u.manifest, sent)
	return nil
}

// TopUp sends the files of a store of objects that the sandbox lacks. A name there stands for its content.
func TopUp(ctx context.Context, box Box, source Source) error {
	has := map[string]bool{}
	if err := box.Upload(ctx, path.Join(provider.WorkspaceDir, source.Target), strings.NewReader("")); err != nil { // it may be new
		return err
	}
	err := list(ctx, box, path.Join(provider.WorkspaceDir, source.Target), nil, func(e tunnel.Entry) error {
		has[string(e.Path)] = true
		return nil
	})
	source.Names = []string{}
	err = errors.Join(err, filepath.WalkDir(source.Dir, func(file string, entry fs.DirEntry, _ error) error {
		name, _ := fsutil.Within(source.Dir, file)
		if entry != nil && entry.Type().IsRegular() && !has[name] && !strings.HasPrefix(name, "info/") && !strings.Contains(name, "multi-pack-index") {
			source.Names = append(source.Names, name)
		}
		return nil
	}))
	if err == nil && len(source.Names) > 0 {
		_, err = Upload(ctx, box, provider.WorkspaceDir, []Source{source}, func(int, int64) {})
	}
	return err
}
