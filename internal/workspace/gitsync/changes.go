package gitsync

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// changes is the difference between the baseline and the private directory. Computing it runs no git.
type changes struct {
	base, sandbox *gitdir.State
	// baseIndex is the baseline's index. It is parsed only if the sandbox's index file differs from it.
	baseIndex gitdir.Index
	// staged holds the index entries that the sandbox changed. A nil entry is a removal.
	staged gitdir.Index
	// indexErr is the reason why the sandbox's index cannot be used.
	indexErr error
	// sparseRemovals counts the files that a sparse checkout in the sandbox removed from the work tree.
	sparseRemovals int
}

// HasChanges reports whether there may be anything to import. It runs no git.
func (p Private) HasChanges() bool {
	c, err := p.readChanges()
	return err != nil || c != nil
}

// ChangedRefs returns the names of the refs that the sandbox moved, created or deleted.
func (p Private) ChangedRefs() []string {
	c, err := p.readChanges()
	if err != nil || c == nil {
		return nil
	}
	var names []string
	for _, change := range c.refs() {
		names = append(names, change.name)
	}
	if c.base.Head.String() != c.sandbox.Head.String() {
		names = append(names, "HEAD")
	}
	if !slices.Equal(c.base.Stashes, c.sandbox.Stashes) {
		names = append(names, gitdir.StashRef)
	}
	return names
}

// readChanges returns nil if there is nothing to import.
func (p Private) readChanges() (*changes, error) {
	if p.repo.ReadOnlyReason != "" {
		return nil, nil
	}
	base, err := gitdir.ReadState(p.repo.Baseline().dir())
	if err != nil {
		return nil, err
	}
	sandbox, err := gitdir.ReadState(p.repo.PrivateDir())
	if err != nil {
		return nil, err
	}
	c := &changes{base: base, sandbox: sandbox}
	// Different bytes are not yet a change, because `git status` rewrites the index without changing its entries.
	if !bytes.Equal(base.Index, sandbox.Index) && !sandbox.Damaged {
		c.indexErr = c.compareIndexes(p.repo)
	}
	if sandbox.SameHistory(base) && len(c.staged) == 0 && c.sparseRemovals == 0 && c.indexErr == nil {
		return nil, nil
	}
	return c, nil
}

// compareIndexes sets baseIndex, staged and sparseRemovals. After an error, staged is empty.
func (c *changes) compareIndexes(repo *Repo) error {
	var err error
	c.baseIndex, err = gitdir.ParseIndex(c.base.Index, repo.HashSize)
	if err != nil {
		return err
	}
	sandboxIndex, err := gitdir.ParseIndex(c.sandbox.Index, repo.HashSize)
	if err != nil {
		return err
	}
	staged := gitdir.Index{}
	for path, entry := range sandboxIndex {
		before := c.baseIndex[path]
		if entry.Equal(before) {
			if entry[0].SkipWorktree && !before[0].SkipWorktree && !repo.existsInWorkTree(path) {
				c.sparseRemovals++
			}
			continue
		}
		if !fsutil.IsPlainPath(path) || fsutil.GitPrefix(path) != "" || entry.HasInvalidMode() {
			return fmt.Errorf("the index has an invalid entry: %q", path)
		}
		staged[path] = entry
	}
	for path := range c.baseIndex {
		if sandboxIndex[path] == nil {
			staged[path] = nil
		}
	}
	c.staged = staged
	return nil
}

// ref returns the values that a ref has in the baseline and in the sandbox, which may be equal.
func (c *changes) ref(name string) refChange {
	return refChange{name: name, from: c.base.Refs[name], to: c.sandbox.Refs[name]}
}

// refs returns the refs that changed, sorted by name. A ref that is missing from a damaged directory does not count as
// deleted.
func (c *changes) refs() []refChange {
	var changed []refChange
	for _, name := range sortedUnion(c.base.Refs, c.sandbox.Refs) {
		change := c.ref(name)
		isLost := change.isDeletion() && c.sandbox.Damaged
		if change.from != change.to && !isLost {
			changed = append(changed, change)
		}
	}
	return changed
}

func (c *changes) addedStashes() gitdir.Reflog { return c.sandbox.Stashes.Without(c.base.Stashes) }

func (c *changes) droppedStashes() gitdir.Reflog { return c.base.Stashes.Without(c.sandbox.Stashes) }

func (c *changes) addedReflog() gitdir.Reflog { return c.sandbox.Reflog.Without(c.base.Reflog) }

// tips returns the objects that the sandbox's work consists of: its HEAD, and what its changed refs, new stashes and
// unfinished operations name. They need not exist.
func (c *changes) tips() []string {
	tips := []string{c.sandbox.Head.Commit, c.sandbox.Autostash()}
	for _, change := range c.refs() {
		tips = append(tips, change.to)
	}
	for _, stash := range c.addedStashes() {
		tips = append(tips, stash.To)
	}
	for name, content := range c.sandbox.MergeFiles {
		if gitdir.HoldsCommits(name) && name != "ORIG_HEAD" {
			tips = append(tips, strings.Fields(content)...)
		}
	}
	return keepValidOIDs(tips)
}

// formerHeads returns the commits that HEAD has been at in the sandbox, some of which may have been abandoned.
func (c *changes) formerHeads() []string {
	commits := strings.Fields(c.sandbox.MergeFiles["ORIG_HEAD"])
	for _, entry := range c.addedReflog() {
		commits = append(commits, entry.From, entry.To)
	}
	return keepValidOIDs(commits)
}

func keepValidOIDs(oids []string) []string {
	return slices.DeleteFunc(oids, func(oid string) bool { return !gitdir.IsOID(oid) || gitdir.IsNullOID(oid) })
}

// stagedBlobs returns the objects that the staged entries name, apart from the commits of submodules.
func (c *changes) stagedBlobs() []string {
	var blobs []string
	for _, stages := range c.staged {
		if stages == nil {
			continue
		}
		for _, entry := range stages {
			if entry.OID != "" && entry.Mode != gitdir.ModeGitlink {
				blobs = append(blobs, entry.OID)
			}
		}
	}
	return blobs
}

// nextBaseline returns the state that becomes the baseline once these changes have been imported.
func (c *changes) nextBaseline() *gitdir.State {
	next := *c.sandbox
	if c.indexErr != nil || c.sandbox.Damaged {
		next.Index = c.base.Index
	}
	return &next
}
