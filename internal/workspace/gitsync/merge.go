package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// MergeResult is the result of merging a pending ref.
type MergeResult struct {
	// Conflicts are the paths that the user must resolve.
	Conflicts []string `json:"conflicts,omitempty"`
	// Kept are the files that the merge changed in git but not on disk, where they have edits that no commit holds.
	Kept []string `json:"kept,omitempty"`
}

// MergePendingRef merges a pending ref into a checkout that already has the sandbox's files, which `git merge` refuses
// to overwrite. Git merges in an empty work tree instead, and then each file is updated only if git holds its present
// content. So nothing is stashed, and no edit is lost. The function isSecret names the untracked files that must not
// become tracked.
func MergePendingRef(
	ctx context.Context, repo *Repo, ref string, isSecret func(name string) bool,
) (MergeResult, error) {
	m := &pendingMerge{repo: repo, git: userGit(repo), ref: ref}
	if err := m.checkPreconditions(ctx); err != nil {
		return MergeResult{}, err
	}
	if err := m.readInputs(ctx); err != nil {
		return MergeResult{}, err
	}
	if err := m.checkSecrets(ctx, isSecret); err != nil {
		return MergeResult{}, err
	}
	emptyTree := filepath.Join(repo.Dir, "tree")
	if err := os.Mkdir(emptyTree, 0o700); err != nil {
		return MergeResult{}, err
	}
	_, mergeErr := m.git.WithWorkTree(emptyTree).Run(ctx, m.command()...)
	// The files must follow the index even if git failed or was interrupted before it committed.
	merged, err := m.updateWorkTree(context.WithoutCancel(ctx))
	if len(merged.Conflicts) > 0 {
		// Git reports conflicts as a failure, but they are a result.
		return merged, err
	}
	return merged, errors.Join(mergeErr, err)
}

// userGit returns a Git in the work tree, for a command that the user has asked for. It commits as the user, and lets a
// partial clone fetch what the command needs.
func userGit(repo *Repo) Git {
	git := repo.git().WithWorkTree(repo.Top())
	git = git.withoutEnv(func(name string) bool { return name == "GIT_ALLOW_PROTOCOL" || name == "GIT_NO_LAZY_FETCH" })
	git = git.withInheritedEnv(func(name string) bool { return hasAnyPrefix(name, "GIT_AUTHOR_", "GIT_COMMITTER_") })
	return git.WithEnv("GIT_CONFIG_PARAMETERS='merge.autostash=false' 'core.splitindex=false' 'rerere.enabled=false'")
}

// pendingMerge is one merge of a pending ref.
type pendingMerge struct {
	repo *Repo
	git  Git
	ref  string
	// before is the host's index before the merge, and incoming holds the files of the pending ref.
	before, incoming gitdir.Index
}

func (m *pendingMerge) checkPreconditions(ctx context.Context) error {
	if !m.isPendingCommit(ctx) {
		return hint.New(m.ref+" is not a pending ref",
			"give the ref's full name; `git for-each-ref "+pendingPrefix+"` lists the pending refs")
	}
	unmerged, err := m.git.Run(ctx, "ls-files", "--unmerged")
	if err != nil {
		return err
	}
	isMerging := fsutil.Exists(filepath.Join(m.repo.GitDir, "MERGE_HEAD"))
	if unmerged != "" || isMerging || gitdir.UnfinishedOperation(m.repo.GitDir) != "" {
		return hint.New("a merge, rebase or cherry-pick is in progress", "finish or abort it first")
	}
	if isPendingStagedRef(m.ref) {
		// A cherry-pick without a commit works on top of staged changes.
		return nil
	}
	if _, err := m.git.Run(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--"); IsExitStatus1(err) {
		return hint.New("git cannot merge while changes are staged", "commit them, or unstage them with `git reset`")
	}
	return nil
}

func (m *pendingMerge) isPendingCommit(ctx context.Context) bool {
	if !strings.HasPrefix(m.ref, pendingPrefix) || !gitdir.IsRefName(m.ref) {
		return false
	}
	_, err := m.git.Run(ctx, "rev-parse", "--quiet", "--verify", m.ref+"^{commit}")
	return err == nil
}

func (m *pendingMerge) readInputs(ctx context.Context) error {
	var err error
	m.before, err = gitdir.ParseIndex(m.repo.index.data, m.repo.HashSize)
	if err != nil {
		return err
	}
	m.incoming, err = m.git.readTree(ctx, m.ref)
	return err
}

// checkSecrets fails if the merge would start to track a secret file of the user's. A file with the same content as the
// incoming one is the sandbox's own, and is allowed.
func (m *pendingMerge) checkSecrets(ctx context.Context, isSecret func(name string) bool) error {
	var secrets []string
	for name := range m.incoming {
		if m.before[name] == nil && isSecret(name) && m.repo.existsInWorkTree(name) {
			secrets = append(secrets, name)
		}
	}
	isSandboxFile, err := m.filesMatching(ctx, m.incoming, secrets)
	if err != nil {
		return err
	}
	for _, name := range secrets {
		if !isSandboxFile[name] {
			return hint.New(fmt.Sprintf("the merge adds %q, so git would start tracking your untracked file", name),
				"to use the sandbox's version, move your file elsewhere first")
		}
	}
	return nil
}

// command returns the arguments of the git command that takes the ref.
func (m *pendingMerge) command() []string {
	switch {
	case isPendingStagedRef(m.ref):
		return []string{"cherry-pick", "--no-commit", m.ref}
	case m.repo.config.Get("merge.ff") == "only":
		// A pending ref has usually diverged, and the user has asked for this merge.
		return []string{"merge", "--no-edit", "--ff", m.ref}
	}
	return []string{"merge", "--no-edit", m.ref}
}
