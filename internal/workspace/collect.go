package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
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
	if err := c.collect(ctx); err != nil {
		return nil, w.abandonCollection(err)
	}
	if w.Sandbox.Container != "" {
		_ = box.Remove(ctx, w.Root(), []string{"."}) // the results are safe either way
	}
	return c.warnings(), nil
}

func (c *collector) collect(ctx context.Context) error {
	all, err := transfer.Receive(ctx, c.box, c.manifest, c.Skip, c.dataFile(), c.wants)
	if err != nil {
		return err
	}
	files, _, err := c.mirrorGit(all, c.dataFile())
	if err != nil {
		return err
	}
	return c.saveChanges(files)
}

// CollectLive is Collect from a sandbox whose files may change under it, and that will be collected again.
func (w *Workspace) CollectLive(ctx context.Context, box transfer.Box) ([]string, error) {
	c, err := w.newCollector(box)
	if err != nil {
		return nil, err
	}
	if err := c.collectLive(ctx); err != nil {
		return nil, w.abandonCollection(err)
	}
	return c.warnings(), nil
}

func (c *collector) collectLive(ctx context.Context) error {
	files, usedGit, err := c.receiveLive(ctx, c.dataFile(), c.wants)
	if usedGit && err == nil { // for the objects that a ref came to name after the listing
		data := filepath.Join(c.dir, "objects.data")
		defer os.Remove(data)
		_, _, err = c.receiveLive(ctx, data, c.isObject)
	}
	if err = errors.Join(err, c.manifest.Save(c.manifestFile())); err != nil {
		return err
	}
	return c.saveChanges(files)
}

func (c *collector) isObject(name string) bool {
	_, within, ok := c.privateDirOf(name)
	if !ok {
		within, ok = c.inNestedGitDir(name)
	}
	return ok && strings.Contains("/"+within, "/objects/")
}

// saveChanges drops new times if they are all that there would be to review.
func (c *collector) saveChanges(files transfer.Changes) error {
	if c.NoApply && len(files.WithoutTimeOnly()) == 0 && !c.UsedGit() {
		files = nil
	}
	return files.Save(c.changesFile())
}

// abandonCollection deletes what was fetched, which the sandbox still has, and explains a full disk.
func (w *Workspace) abandonCollection(err error) error {
	_ = os.Remove(w.dataFile())
	if !fsutil.IsDiskFull(err) {
		return err
	}
	return hint.With(fmt.Errorf("the state directory has no room for the sandbox's changes: %w", err), "free some space in "+w.Rules.StateDir)
}

// RemoveScratch deletes the copies of objects that a failed import has left, which may have filled the disk.
func (w *Workspace) RemoveScratch() {
	for _, repo := range w.Repos {
		_ = fsutil.RemoveAll(filepath.Join(repo.Dir, "neutral")) // the next import starts afresh
	}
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
	if _, isNested := c.inNestedGitDir(name); isNested { // for its commits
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
		files, _, err = transfer.ReceiveLive(ctx, c.box, c.manifest, c.Skip, dataFile, wanted)
		if err == nil {
			return c.mirrorGit(files, dataFile)
		}
		if fsutil.IsDiskFull(err) {
			break
		}
	}
	return nil, false, err
}

// mirrorGit takes what changed in a git directory to our copy of it, to be read like
// a mounted one. It returns the other changes.
func (c *collector) mirrorGit(all transfer.Changes, dataFile string) (files transfer.Changes, usedGit bool, err error) {
	git := make([]transfer.Changes, len(c.Repos))
	var mirrored, nested transfer.Changes
	for _, change := range all {
		if fsutil.GitPrefix(string(change.Path)) == "" {
			files = append(files, change)
		} else if i, name, ok := c.privateDirOf(string(change.Path)); ok && name != "." {
			mirrored = append(mirrored, change)
			change.Path = tunnel.Raw(name)
			git[i] = append(git[i], change)
		} else if _, ok := c.inNestedGitDir(string(change.Path)); ok {
			mirrored = append(mirrored, change)
			nested = append(nested, change)
		}
	}
	if err := c.mirrorNested(nested, dataFile); err != nil {
		return nil, false, err
	}
	for i, changes := range git {
		if err := changes.Mirror(c.Repos[i].Private(), dataFile); err != nil {
			return nil, false, err
		}
	}
	c.manifest.Adopt(mirrored)
	return files, len(mirrored) > 0, nil
}

// nestedDir holds the git directories that were made in a copy, under their paths there.
func (w *Workspace) nestedDir() string { return filepath.Join(w.dir, "nested") }

// inNestedGitDir returns the name within a .git directory that a copy was not given, if name is in one.
func (w *Workspace) inNestedGitDir(name string) (within string, ok bool) {
	gitDir := fsutil.GitPrefix(name)
	if path.Base(gitDir) != ".git" || gitDir == name || (gitDir == ".git" && len(w.Repos) > 0) {
		return "", false
	}
	return fsutil.Below(gitDir, name)
}

func (c *collector) mirrorNested(changes transfer.Changes, dataFile string) error {
	if len(changes) == 0 {
		return nil
	}
	if err := os.MkdirAll(c.nestedDir(), 0o700); err != nil {
		return err
	}
	return changes.Mirror(c.nestedDir(), dataFile)
}
