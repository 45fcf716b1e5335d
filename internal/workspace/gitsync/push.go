package gitsync

import (
	"context"
	"errors"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Push describes what to send to origin.
type Push struct {
	Branch, Commit string
	Authorization  Authorization
}

// PushTarget is an address that a push to origin goes to.
type PushTarget struct {
	// URL has no credentials.
	URL string
	// IsFetchURL means that a fetch uses the same address.
	IsFetchURL bool
	// IsRewrittenFetchURL means that origin has no push URL, and a setting such as pushInsteadOf gave this address.
	IsRewrittenFetchURL bool
}

// PushTargets returns the addresses that a push to origin goes to. It contacts none of them.
func (o Origin) PushTargets(ctx context.Context) ([]PushTarget, error) {
	fetchURL, err := o.repo.git().Run(ctx, "remote", "get-url", "origin")
	if err != nil {
		return nil, err
	}
	pushURLs, err := o.pushURLs(ctx)
	if err != nil {
		return nil, err
	}
	hasPushURL := o.repo.config.Get("remote.origin.pushurl") != ""
	var targets []PushTarget
	for _, pushURL := range pushURLs {
		targets = append(targets, PushTarget{
			URL:                 gitconfig.StripCredentials(pushURL),
			IsFetchURL:          pushURL == fetchURL,
			IsRewrittenFetchURL: !hasPushURL,
		})
	}
	return targets, nil
}

// Push sends one commit to origin's branch of the same name, whatever the user's settings would map it to, and makes
// that the upstream of the local branch. It runs no hook.
func (o Origin) Push(ctx context.Context, push Push) error {
	ref := gitdir.BranchPrefix + push.Branch
	current, _ := o.repo.git().Run(ctx, "rev-parse", "--verify", "--quiet", ref)
	if current != push.Commit {
		return errors.New("the branch on the host no longer points to the run's last commit")
	}
	if err := o.checkNoNewLFSFiles(ctx, push.Commit); err != nil {
		return err
	}
	git := o.onlineGit(push.Authorization, gitconfig.Setting{Key: "remote.origin.mirror", Value: "false"})
	// The commit is named by its ID, because the branch may move while git connects.
	_, err := git.Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
		"origin", push.Commit+":"+ref)
	if err != nil {
		return stripCredentialsInError(err)
	}
	o.repo.setUpstream(ctx, push.Branch, "origin", ref)
	return nil
}

// checkNoNewLFSFiles fails if the commits to push change an LFS file. Only the hook of git-lfs uploads the content, and
// it would send it wherever the tree's .lfsconfig says.
func (o Origin) checkNoNewLFSFiles(ctx context.Context, tip string) error {
	if o.repo.Objects().LFSDir() == "" {
		return nil
	}
	found, err := o.repo.git().Run(ctx, "log", "--max-count=1", "--format=%h", "--no-show-signature", "--no-ext-diff",
		"--no-textconv", "-G^oid sha256:", tip, "--not", "--remotes=origin", "--")
	if err != nil {
		return err
	}
	if found != "" {
		return errors.New("it has new Git LFS files, and parallel-cc does not upload those")
	}
	return nil
}
