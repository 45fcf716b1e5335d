package gitsync

import (
	"context"
	"errors"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Push describes what to send to origin.
type Push struct {
	Branch, Commit string
	Authorization  Authorization
}

// Push sends one commit to origin's branch of the same name, whatever the user's settings would map it to, and makes
// that the upstream of the local branch. It runs no hook.
func (r *Repo) Push(ctx context.Context, push Push) error {
	ref := gitdir.BranchPrefix + push.Branch
	current, _ := r.git().Run(ctx, "rev-parse", "--verify", "--quiet", ref)
	if current != push.Commit {
		return errors.New("the branch here is not where the sandbox left it")
	}
	if err := r.checkNoNewLFSFiles(ctx, push.Commit); err != nil {
		return err
	}
	git := r.onlineGit(push.Authorization, gitconfig.Setting{Key: "remote.origin.mirror", Value: "false"})
	// The commit is named by its ID, because the branch may move while git connects.
	_, err := git.Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"origin", push.Commit+":"+ref)
	if err != nil {
		return stripCredentialsInError(err)
	}
	r.setUpstream(ctx, push.Branch, "origin", ref)
	return nil
}

// checkNoNewLFSFiles fails if the commits to push change an LFS file. Only the hook of git-lfs uploads the content, and
// it would send it wherever the tree's .lfsconfig says.
func (r *Repo) checkNoNewLFSFiles(ctx context.Context, tip string) error {
	if r.LFSDir() == "" {
		return nil
	}
	found, err := r.git().Run(ctx, "log", "--max-count=1", "--format=%h", "--no-show-signature", "--no-ext-diff",
		"--no-textconv", "-G^oid sha256:", tip, "--not", "--remotes=origin", "--")
	if err != nil {
		return err
	}
	if found != "" {
		return errors.New("it has LFS files, which only your own `git push` can send")
	}
	return nil
}

// AddedFile is an object that a range of commits adds, with one of the paths that it has there.
type AddedFile struct {
	Path, ID string
	// IsNew means that the path does not exist in the commit at which the range starts.
	IsNew bool
}

// AddedFiles lists what the commits after start and up to tip add, even if a later one deletes it. An empty start means
// the beginning of history. Objects that are reachable from the published commits are left out.
func (r *Repo) AddedFiles(ctx context.Context, start, tip string, published []string) ([]AddedFile, error) {
	if !gitdir.IsOID(tip) {
		return nil, errors.New("the sandbox named no commit")
	}
	revisions := []string{tip}
	for _, commit := range published {
		revisions = append(revisions, "^"+commit)
	}
	existedAtStart := map[string]bool{}
	if start != "" {
		listing, err := r.git().Run(ctx, "ls-tree", "-r", "-t", "-z", "--name-only", start)
		if err != nil {
			return nil, err
		}
		for _, name := range SplitNUL(listing) {
			existedAtStart[name] = true
		}
		revisions = append(revisions, "^"+start)
	}

	listing, err := r.git().RunWithInput(ctx, joinLines(revisions),
		"rev-list", "--objects", "--missing=allow-promisor", "--stdin")
	if err != nil {
		return nil, err
	}
	var files []AddedFile
	for line := range strings.SplitSeq(listing, "\n") {
		if oid, name, _ := strings.Cut(line, " "); name != "" {
			files = append(files, AddedFile{Path: name, ID: oid, IsNew: !existedAtStart[name]})
		}
	}
	return files, nil
}
