package workspace

import (
	"context"
	"errors"
	"path"
	"time"

	"parallel-cc/internal/workspace/gitsync"
)

// previewTimeout bounds the reading of a sandbox's commits, which may have been built to keep git busy.
const previewTimeout = time.Minute

// GitChanges describes the pending work in all of the checkout's repositories. Paths are relative to the checkout.
type GitChanges struct {
	gitsync.Preview
	// Refs names the refs that the sandbox moved, created or deleted.
	Refs []string
	// Err is the reason that the preview is incomplete.
	Err error
}

// loadRepos reads the state of the host's repositories, which previewGit and findIgnored need in a process that did
// not create the workspace. They can do without it if a repository is gone.
func loadRepos(ctx context.Context, r *Record) {
	for _, repo := range r.Repos {
		_ = repo.Load(ctx)
	}
}

func (p Pending) previewGit(ctx context.Context) GitChanges {
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, errors.New("git took too long to read them"))
	defer cancel()
	changes := GitChanges{Refs: p.ChangedRefs()}
	for _, repo := range p.record.Repos {
		preview, err := repo.Private().Preview(ctx)
		changes.Err = errors.Join(changes.Err, err)
		changes.Commits = append(changes.Commits, preview.Commits...)
		changes.Written = append(changes.Written, inRepo(repo, preview.Written)...)
		changes.Staged = append(changes.Staged, inRepo(repo, preview.Staged)...)
	}
	return changes
}

// inRepo makes paths in a repository relative to the checkout. A commit can hold any name, such as "..", so the paths
// are cleaned in a way that keeps them below the repository.
func inRepo(repo *gitsync.Repo, names []string) []string {
	var joined []string
	for _, name := range names {
		joined = append(joined, path.Join(repo.Path, path.Clean("/"+name)))
	}
	return joined
}
