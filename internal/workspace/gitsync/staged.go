package gitsync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

func (m *merger) compareIndexes() (err error) {
	if m.baseIndex, err = parseIndex(m.base.index, m.HashSize); err != nil {
		return err
	}
	inside, err := parseIndex(m.sandbox.index, m.HashSize)
	if err != nil {
		return err
	}
	staged := map[string]*stages{}
	for path, entry := range inside {
		if sameStages(entry, m.baseIndex[path]) {
			if entry[0].skipWorktree && !m.baseIndex[path][0].skipWorktree && !fsutil.Exists(filepath.Join(m.Top(), path)) {
				m.thinned++
			}
			continue
		}
		if !fsutil.IsPlainPath(path) || fsutil.GitPrefix(path) != "" || slices.ContainsFunc(entry[:], hasBadMode) {
			return fmt.Errorf("the index has an entry that git would not write: %q", path)
		}
		staged[path] = entry
	}
	for path := range m.baseIndex {
		if inside[path] == nil {
			staged[path] = nil
		}
	}
	m.staged = staged
	return nil
}

func hasBadMode(e indexEntry) bool {
	return e.oid != "" && !slices.Contains([]uint32{modeFile, modeExecutable, modeSymlink, modeGitlink}, e.mode)
}

// sameStages ignores skip-worktree. That bit hides a file's changes from the
// user, so it is not the sandbox's to set.
func sameStages(a, b *stages) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, y := *a, *b
	x[0].skipWorktree, y[0].skipWorktree = false, false
	return x == y
}

func (m *merger) stagedBlobs() []string {
	var blobs []string
	for _, entry := range m.staged {
		for i := 0; entry != nil && i < len(entry); i++ {
			if e := entry[i]; e.oid != "" && e.mode != modeGitlink {
				blobs = append(blobs, e.oid)
			}
		}
	}
	return blobs
}

// vetStaged drops new gitlinks, and returns an error if the rest cannot be used.
func (m *merger) vetStaged() error {
	if m.indexErr != nil {
		return m.indexErr
	}
	for _, path := range slices.Sorted(maps.Keys(m.staged)) {
		if isGitlink(m.staged[path]) && !m.hadGitlink(path) && fsutil.Exists(filepath.Join(m.Top(), path, ".git")) {
			delete(m.staged, path)
			m.note("the nested repository %q is not staged, because your git would obey its configuration; look at that first", path)
		}
	}
	for _, oid := range m.stagedBlobs() {
		if kind := m.types[oid]; kind != "blob" && (kind != "" || !m.isPartial()) {
			return errors.New("the index names content that is missing")
		}
	}
	return nil
}

// restage applies the sandbox's changes to the neutral repository's index.
func (m *merger) restage(ctx context.Context, staged map[string]*stages) error {
	var removals, additions, intended, skipped []string
	for _, path := range slices.Sorted(maps.Keys(staged)) {
		removals = append(removals, "0 "+strings.Repeat("0", 2*m.HashSize)+"\t"+path)
		entry := staged[path]
		if entry == nil {
			continue
		}
		for stage, e := range entry {
			if e.oid != "" && !e.intentToAdd {
				additions = append(additions, fmt.Sprintf("%o %s %d\t%s", e.mode, e.oid, stage, path))
			}
		}
		if entry[0].intentToAdd {
			intended = append(intended, path)
		} else if entry[0].skipWorktree && !fsutil.Exists(filepath.Join(m.Top(), path)) && m.config.isTrue("core.sparsecheckout") {
			skipped = append(skipped, path)
		}
	}
	g := m.neutral.In(m.neutral.dir) // no file is read, and the real work tree may be gone
	_, err := g.Feed(ctx, JoinNUL(append(removals, additions...)), "update-index", "-z", "--index-info")
	if len(intended) > 0 && err == nil {
		err = m.intend(ctx, staged, intended)
	}
	if len(skipped) > 0 && err == nil {
		_, err = g.Feed(ctx, JoinNUL(skipped), "update-index", "--skip-worktree", "-z", "--stdin")
	}
	return err
}

// intend marks paths as to be added. Only `git add` can, and it takes each mode
// from a file, so it is shown empty stand-ins: the real ones may have changed.
func (m *merger) intend(ctx context.Context, staged map[string]*stages, paths []string) error {
	tree, err := os.MkdirTemp(m.neutral.dir, "intended")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(path), 0o700))
		if mode := staged[path][0].mode; mode != modeSymlink || root.Symlink("nowhere", path) != nil {
			err = errors.Join(err, root.WriteFile(path, nil, fs.FileMode(mode&0o700|0o600)))
		}
	}
	if err == nil {
		_, err = m.neutral.In(tree).Feed(ctx, JoinNUL(paths), "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return err
}

// stagedName ends the ref of parkStaged.
const stagedName = "staged"

// resetNeutralIndex resets the neutral repository's index to the sandbox's HEAD. The baseline's
// index is no substitute: it holds changes that the user staged before the run, and may have undone since.
func (m *merger) resetNeutralIndex(ctx context.Context) error {
	if err := fsutil.RemoveAll(filepath.Join(m.neutral.dir, "index")); err != nil {
		return err
	}
	head := m.sandbox.head.commit
	if m.types[head] != "commit" {
		return nil
	}
	_, err := m.neutral.Run(ctx, "read-tree", head)
	return err
}

// parkStaged keeps, as a commit, what the sandbox had staged and not committed.
func (m *merger) parkStaged(ctx context.Context, staged map[string]*stages, reason string) error {
	staged = maps.Clone(staged)
	maps.DeleteFunc(staged, func(_ string, entry *stages) bool { return entry != nil && entry[0].oid == "" }) // conflicts have no tree
	if err := m.resetNeutralIndex(ctx); err != nil {
		return err
	}
	if err := m.restage(ctx, staged); err != nil {
		return err
	}
	tree, err := m.neutral.Run(ctx, "write-tree", "--missing-ok")
	if err != nil {
		return err
	}
	commit := []string{"commit-tree", "-m", "Staged in the sandbox " + m.label, tree}
	if parent := m.sandbox.head.commit; m.types[parent] == "commit" {
		if differs, _ := m.neutral.Run(ctx, "diff-tree", "--name-only", "--ignore-submodules", parent, tree); differs == "" {
			return nil
		}
		commit = append(commit, "-p", parent)
	}
	oid, err := m.neutral.Run(ctx, commit...)
	if err == nil {
		err = m.bringHome(ctx, []string{oid})
	}
	if err == nil {
		m.addsWithheld[oid] = slices.ContainsFunc(slices.Collect(maps.Keys(staged)), m.coversWithheld)
		m.park(ctx, stagedName, oid, reason, ourMerge)
	}
	return err
}
