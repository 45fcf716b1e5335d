package gitsync

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// hostState is the state of the host's repository. It has no Index, Reflog or SequencerFiles.
type hostState struct {
	gitdir.State
	// symbolicRefs maps each symbolic ref to its target.
	symbolicRefs map[string]string
	// checkedOutIn maps a branch to the other worktree that has it checked out. It also has the busy branches.
	checkedOutIn map[string]string
	// busy maps a branch that any worktree is working on to the word "rebased" or "bisected".
	busy map[string]string
}

// readHostState asks git for the refs, so that it works with every format of storing them.
func (r *Repo) readHostState(ctx context.Context) (*hostState, error) {
	host := &hostState{
		State:        gitdir.State{Refs: map[string]string{}, MergeFiles: gitdir.Files{}},
		symbolicRefs: map[string]string{},
		checkedOutIn: map[string]string{},
		busy:         map[string]string{},
	}
	if err := host.readRefs(ctx, r); err != nil {
		return nil, err
	}
	if err := host.readHead(ctx, r); err != nil {
		return nil, err
	}
	delete(host.checkedOutIn, host.Head.Branch)
	host.readBusyBranches(r)
	host.readMergeFiles(r.GitDir)
	if err := host.readStashes(ctx, r); err != nil {
		return nil, err
	}
	return host, nil
}

func (h *hostState) readRefs(ctx context.Context, repo *Repo) error {
	listing, err := repo.takeRefListing(ctx)
	if err != nil {
		return err
	}
	for record := range strings.SplitSeq(listing, "\x00\n") {
		if fields := strings.Split(record, "\x00"); len(fields) >= 4 {
			h.addRef(fields[0], fields[1], fields[2], fields[3])
		}
	}
	return nil
}

func (h *hostState) addRef(name, oid, symbolicTarget, workTree string) {
	switch {
	case slices.Contains(gitdir.MergeFileNames(), name):
		h.MergeFiles[name] = oid + "\n"
	case !strings.HasPrefix(name, "refs/"), strings.HasPrefix(name, PinPrefix):
		// Other root refs and the pins are not synced.
	case symbolicTarget != "":
		h.symbolicRefs[name] = symbolicTarget
	default:
		h.Refs[name] = oid
		if workTree != "" {
			h.checkedOutIn[name] = workTree
		}
	}
}

func (h *hostState) readHead(ctx context.Context, repo *Repo) error {
	if head, ok := gitdir.ParseHead(gitdir.ReadLine(repo.GitDir, "HEAD"), h.Refs); ok {
		h.Head = head
		return nil
	}
	// In the reftable format, the file HEAD is only a placeholder.
	line, err := queryHead(ctx, repo.git())
	if err != nil {
		return err
	}
	head, ok := gitdir.ParseHead(line, h.Refs)
	if !ok {
		return errors.New("HEAD is neither a branch nor a commit")
	}
	h.Head = head
	return nil
}

// queryHead asks git for HEAD, and returns the line that the file HEAD would hold.
func queryHead(ctx context.Context, git Git) (string, error) {
	branch, err := git.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if IsExitStatus1(err) {
		return git.Run(ctx, "rev-parse", "--verify", "HEAD")
	}
	return "ref: " + branch, err
}

// readBusyBranches finds the branches that a rebase or a bisect in any worktree will return to. Both detach HEAD, so
// git lists such a branch as checked out nowhere. Yet `git rebase --abort` resets it, and drops whatever was imported.
func (h *hostState) readBusyBranches(repo *Repo) {
	for gitDir, workTree := range repo.Worktrees().byGitDir() {
		if start := gitdir.ReadLine(gitDir, "BISECT_START"); start != "" {
			h.markBusy(gitdir.BranchPrefix+start, "bisected", workTree)
		}
		rebased := gitdir.RebasedBranches(gitDir)
		// A paused rebase of this worktree does not count, because this sandbox is the one that continues it.
		if gitDir != repo.GitDir {
			rebased = append(rebased, repo.Worktrees().pausedBranches(gitDir)...)
		}
		for _, branch := range rebased {
			h.markBusy(branch, "rebased", workTree)
		}
	}
}

func (h *hostState) markBusy(branch, activity, workTree string) {
	if h.Refs[branch] != "" {
		h.busy[branch] = activity
		h.checkedOutIn[branch] = workTree
	}
}

func (h *hostState) readMergeFiles(gitDir string) {
	for _, name := range gitdir.MergeFileNames() {
		if fsutil.Exists(filepath.Join(gitDir, name)) {
			h.MergeFiles[name] = gitdir.ReadFile(gitDir, name)
		}
	}
}

// readStashes replaces the stash's entry in Refs with the list of stashes.
func (h *hostState) readStashes(ctx context.Context, repo *Repo) error {
	if _, exists := h.Refs[gitdir.StashRef]; !exists {
		return nil
	}
	delete(h.Refs, gitdir.StashRef)
	listing, err := repo.git().Run(ctx, "log", "--walk-reflogs", "--no-show-signature",
		"--format=%H %H %gn <%ge> %ct +0000%x09%gs", gitdir.StashRef, "--")
	if err != nil {
		return err
	}
	h.Stashes = gitdir.ParseReflogListing(listing)
	return nil
}

// newRevisions returns the input for `git rev-list --stdin` that selects what the tips reach and the host does not.
func (h *hostState) newRevisions(tips []string) string {
	return joinLines(slices.Concat(tips, excludeRevisions(h.Refs, h.Head.Commit)))
}

// excludeRevisions returns the revisions that exclude everything reachable from refs or from the further object IDs.
// Empty IDs are skipped.
func excludeRevisions(refs map[string]string, further ...string) []string {
	var revisions []string
	for _, oid := range sortedSet(append(slices.Collect(maps.Values(refs)), further...)) {
		if oid != "" {
			revisions = append(revisions, "^"+oid)
		}
	}
	return revisions
}
