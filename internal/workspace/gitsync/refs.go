package gitsync

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// move is a compare-and-swap of one ref. An empty side means no such ref.
type move struct{ name, from, to string }

func (mv move) command() string {
	switch {
	case mv.to == "":
		return "delete " + mv.name + " " + mv.from
	case mv.from == "":
		return "create " + mv.name + " " + mv.to
	}
	return "update " + mv.name + " " + mv.to + " " + mv.from
}

// comesHome is false of refs/replace, say, which changes what the host's git shows.
func comesHome(name string) bool {
	return slices.ContainsFunc([]string{"refs/heads/", "refs/tags/", "refs/remotes/", "refs/notes/"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// obstacle returns why a ref must not be moved on the host, or "".
func (m *merger) obstacle(mv move, follow *checkout) string {
	short := shortName(mv.name)
	switch {
	case m.sandbox.damaged:
		return "the sandbox's git directory was damaged or replaced"
	case strings.HasPrefix(mv.name, worktreeHeads):
		return "a worktree that was added inside stays behind"
	case !comesHome(mv.name), m.host.symbolic[mv.name] != "":
		return "a sandbox may not change " + mv.name
	case m.tainted[mv.to] != "":
		return m.tainted[mv.to]
	case m.host.refs[mv.name] != mv.from:
		return short + " changed here meanwhile"
	case m.host.busy[mv.name] != "":
		return short + " is being " + m.host.busy[mv.name] + " in " + m.host.elsewhere[mv.name]
	case m.host.elsewhere[mv.name] != "":
		return short + " is checked out in " + m.host.elsewhere[mv.name]
	case mv.name == m.host.head.branch:
		return follow.obstacle
	}
	return ""
}

func shortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "refs/heads/"), "refs/")
}

// refNames returns those of the sandbox, and those that it can be believed to have deleted.
func (m *merger) refNames() []string {
	names := slices.Collect(maps.Keys(m.sandbox.refs))
	if !m.sandbox.damaged {
		names = slices.AppendSeq(names, maps.Keys(m.base.refs))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (m *merger) landRefs(ctx context.Context, follow *checkout) {
	var deletions, updates []move
	for _, name := range m.refNames() {
		mv := move{name, m.base.refs[name], m.sandbox.refs[name]}
		switch obstacle := m.obstacle(mv, follow); {
		case mv.to == mv.from, mv.to == m.host.refs[name], isPerWorktree(name):
		case mv.to != "" && m.types[mv.to] == "":
			m.failures = append(m.failures, fmt.Errorf("%s names an object that is missing", name))
		case obstacle != "":
			m.refuse(ctx, mv, obstacle, follow.mergeVerb())
		case mv.to == "":
			deletions = append(deletions, mv)
		default:
			updates = append(updates, mv)
		}
	}
	// Deletions first, since a new a/b needs the old a gone.
	m.swap(ctx, m.keepOrphans(ctx, deletions, updates))
	m.swap(ctx, updates)
}

// refuse parks a move. verb is the command that takes a branch, if it is not git merge.
func (m *merger) refuse(ctx context.Context, mv move, reason, verb string) {
	switch {
	case mv.to == "":
		m.note("%s was deleted in the sandbox, and is kept: %s", shortName(mv.name), reason)
	case strings.HasPrefix(mv.name, "refs/heads/"):
		m.park(ctx, mv.name, mv.to, reason, cmp.Or(verb, gitMerge))
	default:
		m.park(ctx, mv.name, mv.to, reason, gitShow)
	}
}

// swap makes the moves at once if it can, and else one by one.
func (m *merger) swap(ctx context.Context, moves []move) {
	if len(moves) == 0 {
		return
	}
	var commands []string
	for _, mv := range moves {
		commands = append(commands, mv.command())
	}
	switch err := m.update(ctx, m.message(), commands...); {
	case err == nil:
		for _, mv := range moves {
			if m.host.refs[mv.name] = mv.to; mv.to == "" {
				delete(m.host.refs, mv.name)
			}
		}
	case len(moves) == 1:
		m.refuse(ctx, moves[0], err.Error(), "")
	default:
		m.swap(ctx, moves[:len(moves)/2])
		m.swap(ctx, moves[len(moves)/2:])
	}
}

// keepOrphans parks the commits that only a deleted ref reaches, since its
// reflog goes with it. It returns the deletions that are then safe.
func (m *merger) keepOrphans(ctx context.Context, deletions, updates []move) []move {
	if len(deletions) == 0 {
		return nil
	}
	remaining := maps.Clone(m.host.refs)
	for _, mv := range slices.Concat(deletions, updates) {
		remaining[mv.name] = mv.to
	}
	var revisions []string
	for _, oid := range remaining {
		if oid != "" {
			revisions = append(revisions, "^"+oid)
		}
	}
	for _, mv := range deletions {
		revisions = append(revisions, mv.from)
	}
	listing, err := m.neutral.Feed(ctx, lines(revisions), "rev-list", "--objects", "--filter=tree:0", "--no-object-names", "--stdin")
	if err != nil {
		m.failures = append(m.failures, err)
		return nil
	}
	orphans := map[string]bool{}
	for oid := range strings.FieldsSeq(listing) {
		orphans[oid] = true
	}
	return slices.DeleteFunc(deletions, func(mv move) bool {
		if !orphans[mv.from] || strings.HasPrefix(mv.name, "refs/remotes/") {
			return false
		}
		reason := shortName(mv.name) + " was deleted in the sandbox, and nothing else leads to it"
		return !m.park(ctx, "deleted/"+strings.TrimPrefix(mv.name, "refs/"), mv.from, reason, gitShow)
	})
}

// landStashes repeats the sandbox's pushes and drops on the host's list.
func (m *merger) landStashes(ctx context.Context) {
	g := m.Repo.host().With(m.committer()...)
	// Were the host's own new stashes among these, that would be an earlier try.
	added := missingFrom(missingFrom(m.base.stashes, m.host.stashes), missingFrom(m.base.stashes, m.sandbox.stashes))
	for _, dropped := range missingFrom(m.sandbox.stashes, m.base.stashes) {
		i := slices.IndexFunc(m.host.stashes, func(e logEntry) bool { return e.to == dropped.to })
		if i < 0 || m.sandbox.damaged {
			continue
		}
		var err error
		if len(m.host.stashes) == 1 {
			err = m.update(ctx, m.message(), "delete "+stashRef+" "+dropped.to)
		} else {
			_, err = g.Run(ctx, "reflog", "delete", "--updateref", "--rewrite", fmt.Sprintf("%s@{%d}", stashRef, len(m.host.stashes)-1-i))
		}
		m.failures = append(m.failures, err)
		m.host.stashes = slices.Delete(m.host.stashes, i, i+1)
		m.note("the sandbox popped or dropped the stash %.12s", dropped.to)
	}
	for i, stash := range added {
		switch {
		case m.types[stash.to] != "commit":
			m.failures = append(m.failures, fmt.Errorf("the stash %.12s is missing", stash.to))
		case m.tainted[stash.to] != "":
			m.park(ctx, fmt.Sprintf("stash-%d", i), stash.to, m.tainted[stash.to], "git stash apply")
		default:
			m.failures = append(m.failures, m.update(ctx, cmp.Or(stash.message, m.message()), "update "+stashRef+" "+stash.to))
		}
	}
}
