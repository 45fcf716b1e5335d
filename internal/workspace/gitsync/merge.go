package gitsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Merged is the result of MergeParked.
type Merged struct {
	// Conflicts are the paths that the user must resolve.
	Conflicts []string `json:"conflicts,omitempty"`
	// Kept are the files that the merge changed in git and not on disk, where they have edits that no commit holds.
	Kept []string `json:"kept,omitempty"`
}

// MergeParked merges a parked commit into a checkout that already has the sandbox's
// files, over which `git merge` refuses to write. Git merges in an empty work tree
// instead, and a file is then updated only if git holds its present content. So
// nothing is stashed, and no edit is lost. isSecret names the untracked files
// that must not become tracked.
func (r *Repo) MergeParked(ctx context.Context, ref string, isSecret func(name string) bool) (Merged, error) {
	g := r.userGit()
	command, err := r.mergeCommand(ctx, ref)
	if err != nil {
		return Merged{}, err
	}
	before, err := parseIndex(r.index, r.HashSize)
	if err != nil {
		return Merged{}, err
	}
	parked, err := g.readTree(ctx, ref)
	if err != nil {
		return Merged{}, err
	}
	if err := r.refuseToTrackSecrets(ctx, before, parked, isSecret); err != nil {
		return Merged{}, err
	}
	empty := filepath.Join(r.Dir, "tree")
	if err := os.Mkdir(empty, 0o700); err != nil {
		return Merged{}, err
	}
	_, mergeErr := g.In(empty).Run(ctx, command...)
	// The files follow the index even if git stopped before its commit.
	merged, err := r.updateFiles(context.WithoutCancel(ctx), ref, before, parked)
	if len(merged.Conflicts) > 0 {
		return merged, err
	}
	return merged, errors.Join(mergeErr, err)
}

// userGit is the host's git in the work tree, for a command that the user has
// asked for. A partial clone may fetch what the merge needs.
func (r *Repo) userGit() Git {
	g := r.host().In(r.Top())
	g.env = slices.DeleteFunc(g.env, func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_ALLOW_PROTOCOL=") || strings.HasPrefix(entry, "GIT_NO_LAZY_FETCH=")
	})
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "GIT_AUTHOR_") || strings.HasPrefix(entry, "GIT_COMMITTER_") {
			g = g.With(entry) // the merge commit is the user's own
		}
	}
	return g.With("GIT_CONFIG_PARAMETERS='merge.autostash=false' 'core.splitindex=false' 'rerere.enabled=false'")
}

// mergeCommand returns the git command that takes a ref, or why none can run now.
func (r *Repo) mergeCommand(ctx context.Context, ref string) ([]string, error) {
	g := r.userGit()
	within, isOurs := strings.CutPrefix(ref, parkedPrefix)
	_, err := g.Run(ctx, "rev-parse", "--quiet", "--verify", parkedPrefix+within+"^{commit}")
	if !isOurs || !isRefName(ref) || err != nil {
		return nil, hint.New(ref+" is not a commit that a run has left", "`git for-each-ref "+parkedPrefix+"` lists them")
	}
	unmerged, err := g.Run(ctx, "ls-files", "--unmerged")
	if err != nil {
		return nil, err
	}
	if unmerged != "" || operationIn(r.GitDir) != "" || fsutil.Exists(filepath.Join(r.GitDir, "MERGE_HEAD")) {
		return nil, hint.New("a merge, rebase or pick is in progress", "finish or abort it first")
	}
	if isStagedRef(ref) {
		return []string{"cherry-pick", "--no-commit", ref}, nil
	}
	_, err = g.Run(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--")
	if SaidNo(err) {
		return nil, hint.New("git cannot merge while changes are staged", "commit them, or unstage them with `git reset`")
	}
	if r.config.get("merge.ff") == "only" { // a parked commit has usually diverged, and the user has asked for this merge
		return []string{"merge", "--no-edit", "--ff", ref}, nil
	}
	return []string{"merge", "--no-edit", ref}, nil
}

// isStagedRef reports whether a parked ref holds what a sandbox had staged and not committed.
func isStagedRef(ref string) bool {
	_, name, _ := strings.Cut(strings.TrimPrefix(ref, parkedPrefix), "/")
	return name == stagedName
}

func (r *Repo) refuseToTrackSecrets(ctx context.Context, before, parked map[string]*stages, isSecret func(string) bool) error {
	var secrets []string
	for name := range parked {
		if before[name] == nil && isSecret(name) && fsutil.Exists(filepath.Join(r.Top(), name)) {
			secrets = append(secrets, name)
		}
	}
	same, err := r.filesEqualTo(ctx, parked, secrets)
	if err != nil {
		return err
	}
	for _, name := range secrets {
		if !same[name] {
			return hint.New(fmt.Sprintf("it adds %q, so git would track your own file of that name", name), "move your file away first, if you want the sandbox's")
		}
	}
	return nil
}

// updateFiles brings the work tree in line with what a merge has changed in the index.
func (r *Repo) updateFiles(ctx context.Context, ref string, before, parked map[string]*stages) (Merged, error) {
	index, _, err := r.readHostIndex(ctx)
	if err != nil {
		return Merged{}, err
	}
	after, err := parseIndex(index, r.HashSize)
	if err != nil {
		return Merged{}, err
	}
	changed := changedFiles(before, after)
	var same [3]map[string]bool
	for i, version := range []map[string]*stages{after, before, parked} {
		same[i], err = r.filesEqualTo(ctx, version, changed)
		if err != nil {
			return Merged{}, err
		}
	}
	var merged Merged
	var outdated []string
	for _, name := range changed {
		if isConflict(after[name]) {
			merged.Conflicts = append(merged.Conflicts, name)
		}
		switch {
		case same[0][name], after[name] != nil && after[name][0].skipWorktree, isGitlink(after[name]), isGitlink(before[name]):
		case after[name] == nil && isStagedRef(ref):
			// The sandbox's deletions are already on disk. A file that remains was removed with `git rm --cached`, and must stay.
		case same[1][name], same[2][name], !fsutil.Exists(filepath.Join(r.Top(), name)):
			outdated = append(outdated, name)
		case after[name] != nil || !fsutil.IsDir(filepath.Join(r.Top(), name)):
			merged.Kept = append(merged.Kept, name)
		}
	}
	return merged, r.checkOut(ctx, after, outdated)
}

func changedFiles(before, after map[string]*stages) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return sameStages(before[name], after[name]) })
}

func isConflict(entry *stages) bool { return entry != nil && entry[0].oid == "" }

func isGitlink(entry *stages) bool {
	return entry != nil && slices.ContainsFunc(entry[:], func(e indexEntry) bool { return e.mode == modeGitlink })
}

// filesEqualTo returns which of some files have the content that entries give them.
func (r *Repo) filesEqualTo(ctx context.Context, entries map[string]*stages, names []string) (map[string]bool, error) {
	same := map[string]bool{}
	var listed []string
	for _, name := range names {
		if entry := entries[name]; entry != nil && !isConflict(entry) {
			same[name] = true
			listed = append(listed, fmt.Sprintf("%o %s 0\t%s", entry[0].mode, entry[0].oid, name))
		}
	}
	if len(listed) == 0 {
		return same, nil
	}
	index := filepath.Join(r.Dir, "compared")
	defer os.Remove(index)
	g := r.userGit().With("GIT_INDEX_FILE=" + index)
	if _, err := g.Feed(ctx, JoinNUL(listed), "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if _, err := g.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return nil, err
	}
	differing, err := g.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules")
	for _, name := range SplitNUL(differing) {
		delete(same, name)
	}
	return same, err
}

// checkOut replaces files with what the index has for them, which for a conflict is both sides.
func (r *Repo) checkOut(ctx context.Context, index map[string]*stages, names []string) error {
	root, err := os.OpenRoot(r.Top())
	if err != nil {
		return err
	}
	defer root.Close()
	var merged, conflicts []string
	for _, name := range names {
		entry := index[name]
		switch {
		case entry == nil:
			removeWithEmptyParents(root, name)
		case !isConflict(entry):
			_ = root.Remove(name) // git reports one that is still there
			merged = append(merged, name)
		case entry[2].oid != "" && entry[3].oid != "":
			conflicts = append(conflicts, name)
		}
	}
	g := r.userGit().With("GIT_LITERAL_PATHSPECS=1")
	// Without --force, git removes nothing else that is in the way.
	_, err = g.Feed(ctx, JoinNUL(merged), "checkout-index", "-z", "--stdin")
	if len(conflicts) > 0 {
		_, conflictErr := g.Feed(ctx, JoinNUL(conflicts), "checkout", "--merge", "--pathspec-from-file=-", "--pathspec-file-nul")
		err = errors.Join(err, conflictErr)
	}
	_, _ = g.Run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh") // only a saving for the next git
	return err
}

func removeWithEmptyParents(root *os.Root, name string) {
	for name != "." && root.Remove(name) == nil {
		name = filepath.Dir(name)
	}
}
