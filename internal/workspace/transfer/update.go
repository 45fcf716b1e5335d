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
		if !change.New.exists() {
			delete(m, string(change.Path))
			continue
		}
		sent := &Sent{State: change.New, Stamp: change.Stamp}
		if !change.Modified.IsZero() {
			sent.Modified = change.Modified.UnixNano()
		}
		m[string(change.Path)] = sent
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
	// dirTimes holds the host's time for every directory, and retimed the times that the sandbox is to get.
	dirTimes, retimed map[string]int64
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
	u := &Update{manifest: m, source: Source{Dir: dir, Names: []string{}}, dirs: Manifest{}, dirTimes: map[string]int64{}, retimed: map[string]int64{}}
	var arrivals []tunnel.Step
	for _, name := range names {
		now, changed, err := u.examine(t, name)
		if err != nil {
			return nil, fmt.Errorf("copy %s: %w", filepath.Join(dir, name), err)
		}
		if !changed {
			continue
		}
		if sent := m[name]; sent != nil && now.Kind != sent.Kind {
			u.Add(tunnel.Delete, name)
		}
		if now.Kind == tunnel.Directory {
			arrivals = append(arrivals, tunnel.Step{Path: tunnel.Raw(name), Action: tunnel.MakeDir, Stamp: tunnel.AnyStamp, Mode: now.Mode})
			u.dirs[name] = &Sent{State: now}
			u.retimed[name] = u.dirTimes[name]
		} else if now.Hash != "" {
			arrivals = append(arrivals, u.step(tunnel.Put, name))
			u.source.Names = append(u.source.Names, name)
		}
	}
	slices.Reverse(u.steps) // out from the leaves
	u.steps = append(u.steps, arrivals...)
	u.addTimes()
	return u, nil
}

// examine returns the state of a file if it differs from what the sandbox has. It notes a change of time alone.
func (u *Update) examine(t *tree, name string) (now State, changed bool, err error) {
	sent, file := u.manifest[name], filepath.Join(u.source.Dir, name)
	if info, err := t.lstat(name); err == nil {
		if info.IsDir() {
			u.dirTimes[name] = info.ModTime().UnixNano()
		}
		if sent != nil && sent.Host == hostStamp(file, info) {
			return now, false, nil
		}
	}
	now, info, err := t.state(name)
	switch {
	case errors.Is(err, fs.ErrPermission): // the sandbox keeps what it has
		return now, false, nil
	case err != nil:
		return now, false, err
	case sent == nil || (now != sent.State && now != t.inherit(name, sent.State)):
		return now, true, nil
	case now.Kind != tunnel.Symlink && sent.Modified != 0 && !sameTime(info.ModTime(), sent.Modified):
		u.retimed[name] = info.ModTime().UnixNano()
	default:
		sent.Host = hostStamp(file, info)
	}
	return now, false, nil
}

// addTimes adds the steps that set times. They come last, since the others change those of their directories.
func (u *Update) addTimes() {
	for _, step := range u.steps {
		dir := path.Dir(string(step.Path))
		if modified, known := u.dirTimes[dir]; known {
			u.retimed[dir] = modified
		}
	}
	for name, modified := range u.retimed {
		step := u.step(tunnel.Check, name)
		step.Modified = modified
		u.steps = append(u.steps, step)
	}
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

// Apply goes by way of staging, a directory that is no part of the workspace. Files
// keep the stamps that they had there, which the move outdates, so the next Receive looks at their content.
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
	if err != nil {
		return err
	}
	if err := sent.stampStaged(ctx, box, staging); err != nil {
		return err
	}
	if err := box.Swap(ctx, provider.WorkspaceDir, staging, u.steps); err != nil {
		return err
	}
	for _, step := range u.steps {
		if step.Action == tunnel.Delete && fsutil.GitPrefix(string(step.Path)) == "" {
			delete(u.manifest, string(step.Path))
		}
	}
	maps.Copy(u.manifest, u.dirs)
	maps.Copy(u.manifest, sent)
	for name, modified := range u.retimed {
		if sent := u.manifest[name]; sent != nil {
			sent.Modified = modified
		}
	}
	return nil
}

// stampStaged learns the inodes of files that were just sent, by which an edit in place is recognised.
func (m Manifest) stampStaged(ctx context.Context, box Box, staging string) error {
	if len(m) == 0 {
		return nil
	}
	return list(ctx, box, staging, nil, func(e tunnel.Entry) error {
		if sent := m[string(e.Path)]; sent != nil {
			sent.Stamp = e.Stamp
		}
		return nil
	})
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
