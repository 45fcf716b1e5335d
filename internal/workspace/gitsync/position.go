package gitsync

import (
	"context"
	"slices"
	"strings"
)

// Position is where the host's HEAD is, and how it came there.
type Position struct {
	// Ref is empty for a detached HEAD, and Commit on an unborn branch.
	Ref, Commit string
	// steps are the latest entries of HEAD's reflog, newest first. Each starts with its commit.
	steps []string
}

// Position reads the host's HEAD as it is now.
func (r *Repo) Position(ctx context.Context) (Position, error) {
	host, err := r.readHost(ctx)
	if err != nil {
		return Position{}, err
	}
	// It fails on an unborn branch, which has no steps.
	log, _ := r.host().Run(ctx, "log", "--walk-reflogs", "--max-count=200", "--no-show-signature", "--date=raw", "--format=%H %gd %gs", "HEAD", "--")
	return Position{Ref: host.head.branch, Commit: host.head.commit, steps: slices.Collect(strings.Lines(log + "\n"))}, ctx.Err()
}

// MovedSince reports whether HEAD is elsewhere than it was, or has been at another commit meanwhile.
func (p Position) MovedSince(earlier Position) bool {
	if p.Ref != earlier.Ref || p.Commit != earlier.Commit {
		return true
	}
	added := p.steps
	if i := slices.Index(p.steps, earlier.steps[0]); i >= 0 {
		added = p.steps[:i]
	}
	return slices.ContainsFunc(added, func(step string) bool {
		return !strings.HasPrefix(step, p.Commit) && step != "\n" && !slices.Contains(earlier.steps, step)
	})
}
