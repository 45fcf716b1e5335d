package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/transfer"
)

// NeedsSandbox reports whether the only copy of the results is still in the sandbox.
func (w *Workspace) NeedsSandbox() bool { return w.Copy && !fsutil.Exists(w.changesFile()) }

// Collect fetches a copy's results to this machine, and returns warnings. The
// sandbox's files are not needed afterwards.
func (w *Workspace) Collect(ctx context.Context, box transfer.Box) ([]string, error) {
	c, err := w.newCollector(box)
	if err != nil {
		return nil, err
	}
	all, err := transfer.Receive(ctx, c.box, c.manifest, w.Skip, w.dataFile(), c.wants)
	if err == nil {
		all, _, err = c.mirrorGit(all, w.dataFile())
	}
	if err == nil {
		err = all.Save(w.changesFile())
	}
	if err == nil && w.Sandbox.Container != "" {
		_ = box.Remove(ctx, w.Root(), []string{"."}) // the results are safe either way
	}
	return c.warnings(), err
}

// CollectLive is Collect from a sandbox whose files may change under it, and that will be collected again.
func (w *Workspace) CollectLive(ctx context.Context, box transfer.Box) (warnings []string, err error) {
	c, err := w.newCollector(box)
	if err != nil {
		return nil, err
	}
	files, usedGit, err := c.receiveLive(ctx, w.dataFile(), c.wants)
	if usedGit && err == nil { // for the objects that a ref came to name after the listing
		data := filepath.Join(w.dir, "objects.data")
		defer os.Remove(data)
		_, _, err = c.receiveLive(ctx, data, func(name string) bool {
			_, within, ok := w.privateDirOf(name)
			return ok && anyHolds([]string{"objects", "lfs/objects"}, within)
		})
	}
	if err = errors.Join(err, c.manifest.Save(w.manifestFile())); err != nil {
		return nil, err
	}
	return c.warnings(), files.Save(w.changesFile())
}

type collector struct {
	*Workspace
	box      transfer.Box
	manifest transfer.Manifest
	refused  map[string]bool
}

func (w *Workspace) newCollector(box transfer.Box) (*collector, error) {
	manifest, err := transfer.LoadManifest(w.manifestFile())
	return &collector{w, w.rooted(box), manifest, map[string]bool{}}, err
}

func (c *collector) wants(name string) bool {
	gitDir := fsutil.GitPrefix(name)
	if (gitDir == ".git" && len(c.Repos) > 0) || (gitDir == "" && !anyHolds(c.Forbidden, name)) {
		return true
	}
	if c.manifest[name] == nil && len(c.refused) < 100 { // a submodule's pointer was ours
		c.refused[cmp.Or(gitDir, name)] = true
	}
	return false
}

func (c *collector) warnings() []string {
	if len(c.refused) == 0 {
		return nil
	}
	return []string{"a git directory that a sandbox made never comes back: " + Summarize(slices.Sorted(maps.Keys(c.refused)))}
}

// receiveLive tries again, since a file may shrink or change its kind as it is read.
func (c *collector) receiveLive(ctx context.Context, dataFile string, wanted func(string) bool) (files transfer.Changes, usedGit bool, err error) {
	for range 5 {
		if files, _, err = transfer.ReceiveLive(ctx, c.box, c.manifest, c.Skip, dataFile, wanted); err == nil {
			return c.mirrorGit(files, dataFile)
		}
	}
	return nil, false, err
}

// mirrorGit takes what changed in a git directory to our copy of it, to be read like
// a mounted one. It returns the other changes.
func (c *collector) mirrorGit(all transfer.Changes, dataFile string) (files transfer.Changes, usedGit bool, err error) {
	git := make([]transfer.Changes, len(c.Repos))
	var mirrored transfer.Changes
	for _, change := range all {
		if fsutil.GitPrefix(string(change.Path)) == "" {
			files = append(files, change)
		} else if i, name, ok := c.privateDirOf(string(change.Path)); ok && name != "." {
			mirrored = append(mirrored, change)
			change.Path = tunnel.Raw(name)
			git[i] = append(git[i], change)
		}
	}
	for i, changes := range git {
		if err := changes.Mirror(c.Repos[i].Private(), dataFile); err != nil {
			return nil, false, err
		}
	}
	c.manifest.Adopt(mirrored)
	return files, len(mirrored) > 0, nil
}
