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

// Resend repeats in the sandbox what has happened here to the named files since
// they were sent, or adopted. What it sends has no stamp, so the next Receive
// looks at its content: a command may be writing there at the same moment.
func (m Manifest) Resend(ctx context.Context, box Box, source Source) error {
	t, err := openTree(source.Dir)
	if err != nil {
		return err
	}
	defer t.close()
	var stale, fresh []string
	for _, name := range source.Names {
		key := path.Join(source.Target, name)
		sent := m[key]
		info, err := t.lstat(name)
		if sent != nil && err == nil && sent.Host == hostStamp(filepath.Join(source.Dir, name), info) {
			continue
		}
		now, info, err := t.state(name)
		switch {
		case err != nil:
			return fmt.Errorf("copy %s: %w", filepath.Join(source.Dir, name), err)
		case sent != nil && now == sent.State:
			sent.Host = hostStamp(filepath.Join(source.Dir, name), info)
			continue
		case sent != nil && now.Kind != sent.Kind:
			if delete(m, key); sent.Kind == tunnel.Directory {
				key += "/" // which spares what the sandbox alone has in it
			}
			stale = append(stale, key)
		}
		if now.exists() {
			fresh = append(fresh, name)
		}
	}
	if slices.Reverse(stale); len(stale) > 0 {
		err = box.Remove(ctx, provider.WorkspaceDir, stale)
	}
	if source.Names = fresh; err != nil || len(fresh) == 0 {
		return err
	}
	sent, err := Upload(ctx, box, provider.WorkspaceDir, []Source{source}, func(int, int64) {})
	maps.Copy(m, sent)
	return err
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
