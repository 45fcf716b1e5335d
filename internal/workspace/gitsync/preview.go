package gitsync

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

const (
	// maxPreviewTips limits the branches whose files a preview compares.
	maxPreviewTips = 50
	// maxTreeListing limits the listing of one commit's files. A few nested trees can stand for billions of files.
	maxTreeListing = 128 << 20
)

var errPreviewTooLarge = errors.New("the sandbox's commits have too many branches or files to list")

// Preview describes the git work that an import would take from a sandbox. All of it is untrusted text.
type Preview struct {
	// Commits are the new commits on branches and on HEAD, newest first.
	Commits []Commit
	// Written holds the paths that have new content on a branch, at HEAD or in the index. That content need not be the
	// content of the sandbox's files.
	Written []string
	// Staged holds the paths whose entries in the index differ from the sandbox's HEAD and from the baseline.
	Staged []string
}

// Load reads the host's configuration and index, which a Repo from a stored record lacks.
func (r *Repo) Load(ctx context.Context) error {
	if err := r.loadConfig(ctx); err != nil {
		return err
	}
	return r.Index().load(ctx)
}

// Preview reads the sandbox's work, and writes nothing to the host's repository. The Repo must be loaded. After an
// error, the result holds what was found so far.
func (p Private) Preview(ctx context.Context) (Preview, error) {
	changes, err := p.readChanges()
	if err != nil || changes == nil {
		return Preview{}, err
	}
	defer func() { _ = fsutil.RemoveAll(filepath.Join(p.repo.Dir, NeutralDirName)) }()
	neutral, err := p.copyObjectsToNeutral(ctx)
	if err != nil {
		return Preview{}, err
	}
	// A small file can hold a compressed commit or tree of any size.
	neutral = neutral.WithEnv("GIT_ALLOC_LIMIT=256m")
	types, err := neutral.readObjectTypes(ctx, changes.tips())
	if err != nil {
		return Preview{}, err
	}
	reader := &importer{changes: changes, neutral: neutral, objects: &objectImporter{types: types}}
	preview := Preview{Commits: reader.listNewCommits(ctx)}
	committed, err := p.committedPaths(ctx, neutral, changes, types)
	if err != nil {
		return preview, err
	}
	preview.Staged, err = stagedPaths(ctx, neutral, changes)
	preview.Written = sortedSet(slices.Concat(committed, preview.Staged))
	return preview, err
}

// copyObjectsToNeutral returns a neutral repository that can read the objects of both the host and the sandbox.
func (p Private) copyObjectsToNeutral(ctx context.Context) (Git, error) {
	neutral, err := p.repo.resetNeutral()
	if err != nil {
		return Git{}, err
	}
	quota := sizeQuota{what: "the new objects"}
	err = gitdir.VisitFiles(p.repo.PrivateDir(), "objects", func(name string, content io.Reader, size int64) error {
		if !gitdir.IsPackFile(name) && !gitdir.IsLooseObject(name) {
			return nil
		}
		if err := quota.add(size); err != nil {
			return err
		}
		return addObjectFile(ctx, neutral, name, content)
	})
	return neutral, err
}

// committedPaths returns the paths that HEAD or a branch has with other content than before.
func (p Private) committedPaths(ctx context.Context, neutral Git, c *changes, types objectTypes) ([]string, error) {
	moves := []refChange{{from: c.base.Head.Commit, to: c.sandbox.Head.Commit}}
	for _, change := range c.refs() {
		move := refChange{from: cmp.Or(change.from, c.base.Head.Commit), to: change.to}
		if gitdir.IsBranch(change.name) && !slices.Contains(moves, move) {
			moves = append(moves, move)
		}
		if len(moves) > maxPreviewTips {
			return nil, errPreviewTooLarge
		}
	}
	written := map[string]bool{}
	for _, move := range moves {
		if move.from == move.to || !types.isCommit(move.to) {
			continue
		}
		// The host's git reads the old commit, because the sandbox may have forged an object with the same ID.
		before, beforeErr := listTreeEntries(ctx, p.repo.git(), move.from)
		after, afterErr := listTreeEntries(ctx, neutral, move.to)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			return nil, err
		}
		for name, entry := range after {
			if before[name] != entry {
				written[name] = true
			}
		}
	}
	return sortedKeys(written), nil
}

// stagedPaths returns the paths that the sandbox staged and did not commit.
func stagedPaths(ctx context.Context, neutral Git, c *changes) ([]string, error) {
	if len(c.staged) == 0 {
		return nil, c.indexErr
	}
	committed, err := listTreeEntries(ctx, neutral, c.sandbox.Head.Commit)
	if err != nil {
		return nil, err
	}
	var names []string
	for name, stages := range c.staged {
		stagedID := ""
		if stages != nil {
			stagedID = stages[0].OID
		}
		if stagedID != committed[name].id {
			names = append(names, name)
		}
	}
	return sortedSet(names), nil
}

// treeEntry is what a commit has at one path.
type treeEntry struct{ mode, id string }

// listTreeEntries returns the files of a commit, which may be "", by path.
func listTreeEntries(ctx context.Context, git Git, commit string) (map[string]treeEntry, error) {
	entries := map[string]treeEntry{}
	if commit == "" {
		return entries, nil
	}
	var listing treeListing
	err := git.Stream(ctx, nil, &listing, "ls-tree", "-r", "-z", commit)
	if listing.overflowed {
		return nil, errPreviewTooLarge
	}
	for _, line := range SplitNUL(listing.text.String()) {
		header, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(header); len(fields) == 3 {
			entries[name] = treeEntry{mode: fields[0], id: fields[2]}
		}
	}
	return entries, err
}

// treeListing is a writer that takes at most maxTreeListing bytes.
type treeListing struct {
	text       strings.Builder
	overflowed bool
}

func (l *treeListing) Write(p []byte) (int, error) {
	if l.text.Len()+len(p) > maxTreeListing {
		l.overflowed = true
		return 0, errPreviewTooLarge
	}
	return l.text.Write(p)
}
