package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
)

// baseline is what was in the checkout before the command ran.
type baseline struct {
	// files and staged are the user's uncommitted changes, on disk and in the index.
	files, staged changes
	// ignored holds what git ignored, which a changed .gitignore must not publish.
	ignored map[string]bool
	// tips are the commits of all refs.
	tips []string
	// takenAt is when it was read, in Unix seconds, by the clock that dates the sandbox's files.
	takenAt int64
}

// readBaseline does not read the untracked files that isSecret names.
func (r repo) readBaseline(ctx context.Context, isSecret func(string) bool) (b baseline, err error) {
	untracked, err := r.listUntracked(ctx)
	if err != nil {
		return b, err
	}
	untracked = slices.DeleteFunc(untracked, func(name string) bool { return isNestedRepo(name) || isSecret(name) })
	if b.files, err = r.readWorkTree(ctx, nil, untracked); err != nil {
		return b, err
	}
	if b.staged, err = r.readIndex(ctx); err != nil {
		return b, err
	}
	if b.ignored, err = r.listIgnored(ctx); err != nil {
		return b, err
	}
	times, err := r.modificationTimes(ctx, []string{r.scratchPath()})
	if err != nil {
		return b, err
	}
	b.takenAt = times[0]
	tips, err := r.run(ctx, "rev-parse", "--branches", "--tags", "--remotes")
	b.tips = strings.Fields(tips)
	return b, err
}

// isNestedRepo takes a name from listUntracked.
func isNestedRepo(name string) bool { return strings.HasSuffix(name, "/") }

func (r repo) listIgnored(ctx context.Context) (map[string]bool, error) {
	names, err := r.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := map[string]bool{}
	for _, name := range names {
		name = path.Clean(name)
		ignored[name] = true
		delete(ignored, path.Dir(name)) // listed only because all that it holds is ignored
	}
	return ignored, err
}

func (b baseline) wasIgnored(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if b.ignored[name] {
			return true
		}
	}
	return false
}

// wasUncommitted reports whether the user had changed a path, on disk or in the index.
func (b baseline) wasUncommitted(name string) bool {
	_, changed := b.files[name]
	_, staged := b.staged[name]
	return changed || staged
}

// hadUntrackedContent reports whether a file had content on disk, but was neither in the base nor in the index.
func (b baseline) hadUntrackedContent(name string) bool {
	c, changed := b.files[name]
	_, staged := b.staged[name]
	return changed && !staged && !c.base.exists() && !gitsync.IsEmptyBlob(c.now.oid)
}

// versions returns a path's entries on disk and in the index, given its entry in the base.
func (b baseline) versions(name string, base entry) (onDisk, staged entry) {
	onDisk, staged = base, base
	if c, changed := b.files[name]; changed {
		onDisk = c.now
	}
	if c, changed := b.staged[name]; changed {
		staged = c.now
	}
	return onDisk, staged
}
