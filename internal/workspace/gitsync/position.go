package gitsync

import (
	"context"
	"slices"
	"strings"
)

// Position is where the host's HEAD is at one moment, and where it has recently been.
type Position struct {
	// Ref is the branch that is checked out, or "" if HEAD is detached.
	Ref string
	// Commit is "" on an unborn branch.
	Commit string
	// reflog holds the latest entries of HEAD's reflog, newest first, each starting with its commit. An empty reflog is
	// one empty string.
	reflog []string
}

// Position reads the host's current HEAD.
func (r *Repo) Position(ctx context.Context) (Position, error) {
	host, err := r.readHostState(ctx)
	if err != nil {
		return Position{}, err
	}
	// The command fails on an unborn branch, which has no entries.
	listing, _ := r.git().Run(ctx, "log", "--walk-reflogs", "--max-count=200", "--no-show-signature", "--date=raw",
		"--format=%H %gd %gs", "HEAD", "--")
	return Position{Ref: host.Head.Branch, Commit: host.Head.Commit, reflog: strings.Split(listing, "\n")}, ctx.Err()
}

// MovedSince reports whether HEAD differs from an earlier position, or has been at another commit in between.
func (p Position) MovedSince(earlier Position) bool {
	if p.Ref != earlier.Ref || p.Commit != earlier.Commit {
		return true
	}
	added := p.reflog
	if i := slices.Index(p.reflog, earlier.reflog[0]); i >= 0 {
		added = p.reflog[:i]
	}
	return slices.ContainsFunc(added, func(entry string) bool {
		return entry != "" && !strings.HasPrefix(entry, p.Commit) && !slices.Contains(earlier.reflog, entry)
	})
}
