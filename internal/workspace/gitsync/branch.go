package gitsync

import (
	"context"
	"errors"
)

// ImportBranch is Import of one branch alone: HEAD, the index and all other refs
// stay as they are, and the rest can still be imported later. With no name it
// only parks the sandbox's HEAD, as for a submodule that such a branch relies on.
func (r *Repo) ImportBranch(ctx context.Context, label, name string) (Outcome, error) {
	m, err := r.compare()
	if m == nil {
		return Outcome{}, err
	}
	m.label = label
	if err := m.prepare(ctx); err != nil {
		return m.Outcome, err
	}
	m.listCommits(ctx)
	ref := "refs/heads/" + name
	mv := move{ref, m.base.refs[ref], m.sandbox.refs[ref]}
	obstacle := m.obstacle(mv, &checkout{obstacle: name + " is checked out here"})
	switch head := m.sandbox.head.commit; {
	case name == "" && head != m.base.head.commit && m.types[head] == "commit":
		m.park(ctx, "HEAD", head, "the submodule "+m.Path+" has new commits", "git checkout")
	case name == "" || mv.to == mv.from:
	case m.types[mv.to] != "commit":
		return m.Outcome, errors.New(name + " names no commit")
	case obstacle != "":
		m.refuse(ctx, mv, obstacle, "")
	default:
		m.swap(ctx, []move{mv})
	}
	return m.Outcome, errors.Join(m.failures...)
}

// TrackedInside returns the paths in the sandbox's index, as far as that can be read.
func (r *Repo) TrackedInside() []string {
	inside := Repo{HashSize: r.HashSize}
	if s, _ := readState(r.Private()); s != nil {
		inside.index = s.index
	}
	return inside.Tracked(false)
}

// Excludes returns the ignore rules that Fill gave the sandbox, besides those in its files.
func (r *Repo) Excludes() string { return r.first.private["info/exclude"] }
