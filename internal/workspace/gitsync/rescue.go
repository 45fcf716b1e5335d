package gitsync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// IsRemoved reports whether the repository has dropped this linked worktree, so that it cannot be put back.
func (r *Repo) IsRemoved() bool { return fsutil.IsDir(r.CommonDir) && !fsutil.Exists(r.GitDir) }

// common is the repository without this worktree, for what all worktrees share.
func (r *Repo) common() *Repo {
	common := *r
	common.GitDir = r.CommonDir
	return &common
}

// Rescue is Import for a work tree that is gone while its repository is still there.
// It parks all the work, which then needs no pins, and moves none of the host's refs.
func (r *Repo) Rescue(ctx context.Context, label string) (Outcome, error) {
	m, err := r.common().compare()
	if m == nil {
		return Outcome{}, err
	}
	m.label = label
	if err := m.prepare(ctx); err != nil {
		return m.Outcome, err
	}
	m.listCommits(ctx)
	m.parkAll(ctx, "the worktree "+r.Top()+" is gone")
	if err := errors.Join(m.failures...); err != nil {
		return m.Outcome, err
	}
	for _, parked := range m.Parked {
		if !slices.Contains(r.Rescued, parked.Ref) {
			r.Rescued = append(r.Rescued, parked.Ref)
		}
	}
	return m.Outcome, nil
}

func (m *merger) parkAll(ctx context.Context, reason string) {
	keep := func(name, oid, verb string) {
		switch {
		case m.types[oid] == "":
			m.failures = append(m.failures, fmt.Errorf("%s names an object that is missing", name))
		case m.tainted[oid] != "":
			m.park(ctx, name, oid, reason+", and "+m.tainted[oid], verb)
		default:
			m.park(ctx, name, oid, reason, verb)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.sandbox.refs)) {
		switch oid := m.sandbox.refs[name]; {
		case oid == m.base.refs[name], isPerWorktree(name), strings.HasPrefix(name, "refs/remotes/"):
		case strings.HasPrefix(name, "refs/heads/"):
			keep(name, oid, gitMerge)
		default:
			keep(name, oid, gitShow)
		}
	}
	if head := m.sandbox.head; head.branch == "" && head.commit != "" && head != m.base.head {
		keep("HEAD", head.commit, gitMerge)
	}
	for i, stash := range missingFrom(m.base.stashes, m.sandbox.stashes) {
		keep(fmt.Sprintf("stash-%d", i), stash.to, "git stash apply")
	}
	if stash := m.autostash(); isOID(stash) {
		keep("autostash", stash, "git stash apply")
	}
	if len(m.staged) > 0 && m.vetStaged() == nil {
		m.failures = append(m.failures, m.parkStaged(ctx, m.staged, reason))
	}
}

// dropRescued deletes the refs of a Rescue, once the work tree is back and the work has been imported.
func (m *merger) dropRescued(ctx context.Context) error {
	var commands []string
	for _, ref := range m.Rescued {
		if !slices.ContainsFunc(m.Parked, func(parked Parked) bool { return parked.Ref == ref }) {
			commands = append(commands, "delete "+ref)
		}
	}
	m.Rescued = nil
	if len(commands) == 0 {
		return nil
	}
	return m.update(ctx, m.message(), commands...)
}
