package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/transfer"
)

const (
	// liveAttempts is how often a download from a running sandbox is tried. There is no wait between the attempts.
	liveAttempts = 5
	// maxRefused limits the refused paths that one collection remembers for its warning.
	maxRefused = 100
)

// Collect downloads the changes of a copy into the session, and returns warnings. Afterwards the sandbox's files are no
// longer needed. The sandbox must not change its files meanwhile.
func Collect(ctx context.Context, r *Record, box transfer.Box) ([]string, error) {
	c, err := newCollector(r, box)
	if err != nil {
		return nil, err
	}
	if err := c.collect(ctx); err != nil {
		return nil, c.abort(err)
	}
	if r.Sandbox.Container != "" {
		// The user's own container stays, so the copy is removed from it. The changes are safe even if that fails.
		_ = box.Remove(ctx, r.Root(), []string{"."})
	}
	return c.warnings(), nil
}

// CollectLive is Collect for a sandbox that keeps running, and whose files may change meanwhile. The caller must hold
// the session's shared lock, and must call Record.DropCollected when it no longer needs the changes.
func CollectLive(ctx context.Context, r *Record, box transfer.Box) ([]string, error) {
	c, err := newCollector(r, box)
	if err != nil {
		return nil, err
	}
	if err := c.collectLive(ctx); err != nil {
		return nil, c.abort(err)
	}
	return c.warnings(), nil
}

// collector holds the state of one collection. It stores changes to ordinary files as a list, and mirrors changes to
// git directories on the host, where they are imported exactly as from a bind-mounted workspace.
type collector struct {
	record   *Record
	box      transfer.Box
	manifest transfer.Manifest
	// refused holds the git directories and forbidden paths that the sandbox created, and that are not downloaded.
	refused map[string]bool
	// gitChanged means that a change to a git directory has been mirrored.
	gitChanged bool
}

func newCollector(r *Record, box transfer.Box) (*collector, error) {
	manifest, err := transfer.LoadManifest(r.storage.manifestFile())
	if err != nil {
		return nil, err
	}
	return &collector{record: r, box: rebaseBox(box, r.Root()), manifest: manifest, refused: map[string]bool{}}, nil
}

func (c *collector) collect(ctx context.Context) error {
	dataFile := c.record.storage.changesDataFile()
	all, err := transfer.Receive(ctx, c.box, c.manifest, c.record.excluded.skip, dataFile, c.accept)
	if err != nil {
		return err
	}
	files, err := c.mirrorGitDirs(all, dataFile)
	if err != nil {
		return err
	}
	if c.record.Rules.Audit {
		replaceDependencies(c.record, files)
		if err := c.saveGitControlChanges(all); err != nil {
			return err
		}
	}
	return c.saveChanges(files)
}

func (c *collector) collectLive(ctx context.Context) error {
	files, receiveErr := c.receiveLiveWithObjects(ctx)
	// The manifest is saved even after an error, because it must describe whatever has been mirrored.
	saveErr := c.manifest.Save(c.record.storage.manifestFile())
	if err := errors.Join(receiveErr, saveErr); err != nil {
		return err
	}
	return c.saveChanges(files)
}

// receiveLiveWithObjects downloads the changes, and then any git objects that are still missing. A ref may have moved
// to a new object between the listing of the files and the download of the ref.
func (c *collector) receiveLiveWithObjects(ctx context.Context) (transfer.Changes, error) {
	files, err := c.receiveLive(ctx, c.record.storage.changesDataFile(), c.accept)
	if err != nil {
		return nil, err
	}
	if !c.gitChanged {
		return files, nil
	}
	objectsFile := c.record.storage.path("objects.data")
	defer os.Remove(objectsFile)
	if _, err := c.receiveLive(ctx, objectsFile, c.isGitObject); err != nil {
		return nil, err
	}
	return files, nil
}

// receiveLive downloads the changes that accept allows, and returns those outside git directories. It retries because
// a file may shrink or change its type while it is read.
func (c *collector) receiveLive(
	ctx context.Context, dataFile string, accept func(name string) bool,
) (transfer.Changes, error) {
	for attempt := 1; ; attempt++ {
		all, _, err := transfer.ReceiveLive(ctx, c.box, c.manifest, c.record.excluded.skip, dataFile, accept)
		if err == nil {
			return c.mirrorGitDirs(all, dataFile)
		}
		if attempt == liveAttempts || fsutil.IsDiskFull(err) {
			return nil, err
		}
	}
}

// accept reports whether to download a changed path. It notes the paths that it refuses.
func (c *collector) accept(name string) bool {
	gitDir := fsutil.GitPrefix(name)
	if gitDir == ".git" && len(c.record.Repos) > 0 {
		return true
	}
	if gitDir == "" && !pathutil.WithinAny(c.record.excluded.forbidden, name) {
		return true
	}
	if _, isNested := c.splitNestedGitDir(name); isNested {
		return true // The commits of a nested repository are kept in a bundle.
	}
	// A path in the manifest, such as the .git file of a submodule, was not created by the sandbox.
	if c.manifest[name] == nil && len(c.refused) < maxRefused {
		c.refused[cmp.Or(gitDir, name)] = true
	}
	return false
}

func (c *collector) isGitObject(name string) bool {
	_, relative, ok := c.splitPrivateGitDir(name)
	if !ok {
		relative, ok = c.splitNestedGitDir(name)
	}
	return ok && strings.Contains("/"+relative, "/objects/")
}

// splitPrivateGitDir returns the index of the repository whose private git directory holds name, and the path relative
// to that directory. It reports false if no private git directory holds name.
func (c *collector) splitPrivateGitDir(name string) (int, string, bool) {
	r := c.record
	// Submodules are tried first, because their git directories lie inside their parent's.
	for i := range slices.Backward(r.Repos) {
		if relative, ok := fsutil.Below(r.relativePath(r.gitPaths(i).private), name); ok {
			return i, relative, true
		}
	}
	return 0, "", false
}

// splitNestedGitDir returns name relative to a .git directory that the sandbox created. It reports false if no such
// directory holds name.
func (c *collector) splitNestedGitDir(name string) (string, bool) {
	gitDir := fsutil.GitPrefix(name)
	if path.Base(gitDir) != ".git" || gitDir == name || (gitDir == ".git" && len(c.record.Repos) > 0) {
		return "", false
	}
	return fsutil.Below(gitDir, name)
}

// mirrorGitDirs applies the changes in git directories to the session's copies of those directories. It returns the
// changes outside git directories.
func (c *collector) mirrorGitDirs(all transfer.Changes, dataFile string) (transfer.Changes, error) {
	var files, nested, mirrored transfer.Changes
	byRepo := make([]transfer.Changes, len(c.record.Repos))
	for _, change := range all {
		name := string(change.Path)
		if fsutil.GitPrefix(name) == "" {
			files = append(files, change)
			continue
		}
		if i, relative, ok := c.splitPrivateGitDir(name); ok && relative != "." {
			mirrored = append(mirrored, change)
			change.Path = tunnel.Raw(relative)
			byRepo[i] = append(byRepo[i], change)
			continue
		}
		if _, ok := c.splitNestedGitDir(name); ok {
			mirrored = append(mirrored, change)
			nested = append(nested, change)
		}
	}
	if err := c.mirrorNested(nested, dataFile); err != nil {
		return nil, err
	}
	for i, changes := range byRepo {
		if err := changes.Mirror(c.record.Repos[i].PrivateDir(), dataFile); err != nil {
			return nil, err
		}
	}
	c.manifest.Adopt(mirrored)
	c.gitChanged = c.gitChanged || len(mirrored) > 0
	return files, nil
}

func (c *collector) mirrorNested(changes transfer.Changes, dataFile string) error {
	if len(changes) == 0 {
		return nil
	}
	dir := c.record.storage.nestedDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return changes.Mirror(dir, dataFile)
}

// saveGitControlChanges stores which hooks and settings the sandbox wrote in git directories, and which git directories
// it created. None of that is ever applied, but an audit reports the attempt.
func (c *collector) saveGitControlChanges(all transfer.Changes) error {
	names := maps.Clone(c.refused)
	for _, change := range all.WithoutTimeOnly() {
		name := string(change.Path)
		_, relative, isPrivate := c.splitPrivateGitDir(name)
		if isPrivate && isFile(change.New) && fsutil.IsGitControlPath(relative) {
			names[name] = true
		}
		if _, isNested := c.splitNestedGitDir(name); isNested && !isPrivate {
			names[fsutil.GitPrefix(name)] = true
		}
	}
	var written transfer.Changes
	for _, name := range slices.Sorted(maps.Keys(names)) {
		written = append(written, transfer.Change{Path: tunnel.Raw(name)})
	}
	return written.Save(c.record.storage.gitControlChangesFile())
}

// saveChanges stores the list of changes. New modification times alone are not worth a review, so they are dropped if
// they would be the only pending changes.
func (c *collector) saveChanges(files transfer.Changes) error {
	r := c.record
	if r.NoApply && len(files.WithoutTimeOnly()) == 0 && !hasGitChanges(r) {
		files = nil
	}
	return files.Save(r.storage.changesFile())
}

// abort deletes the downloaded content, which the sandbox still has. It returns err, with a remedy for a full disk.
func (c *collector) abort(err error) error {
	_ = os.Remove(c.record.storage.changesDataFile())
	if !fsutil.IsDiskFull(err) {
		return err
	}
	return hint.With(fmt.Errorf("not enough disk space in the state directory for the sandbox's changes: %w", err),
		"free some space in "+c.record.Rules.StateDir)
}

func (c *collector) warnings() []string {
	if len(c.refused) == 0 {
		return nil
	}
	refused := slices.Sorted(maps.Keys(c.refused))
	return []string{"git directories created in a sandbox are not copied to the host: " + Summarize(refused)}
}
