package gitsync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// hostState is a state with what only the host's repository has.
type hostState struct {
	state
	symbolic map[string]string
	// elsewhere maps a branch to the other worktree that has it checked out.
	elsewhere map[string]string
	// busy maps those of them that are being "rebased" or "bisected", in any worktree, to that word.
	busy map[string]string
}

// readHost asks git for the refs, so that any way of storing them works.
func (r *Repo) readHost(ctx context.Context) (*hostState, error) {
	s := &hostState{
		state:    state{refs: map[string]string{}, notes: map[string]string{}},
		symbolic: map[string]string{}, elsewhere: map[string]string{}, busy: map[string]string{},
	}
	list := []string{"for-each-ref", "--format=%(objectname)%00%(refname)%00%(symref)%00%(worktreepath)%00"}
	if r.usesReftable() {
		list = append(list, "--include-root-refs")
	}
	listing, err := r.host().Run(ctx, list...)
	if err != nil {
		return nil, err
	}
	for line := range strings.SplitSeq(listing, "\x00\n") {
		if f := strings.Split(line, "\x00"); len(f) >= 4 {
			s.addRef(f[1], f[0], f[2], f[3])
		}
	}
	if s.head, err = r.readHostHead(ctx, s.refs); err != nil {
		return nil, err
	}
	delete(s.elsewhere, s.head.branch)
	r.addBusyBranches(s)
	for _, name := range noteNames() {
		if fsutil.Exists(r.GitDir + "/" + name) {
			s.notes[name] = readIn(r.GitDir, name)
		}
	}
	if _, ok := s.refs[stashRef]; ok {
		delete(s.refs, stashRef)
		s.stashes, err = r.readHostStashes(ctx)
	}
	return s, err
}

func (s *hostState) addRef(name, oid, target, worktree string) {
	switch {
	case slices.Contains(noteNames(), name):
		s.notes[name] = oid + "\n"
	case !strings.HasPrefix(name, "refs/"), strings.HasPrefix(name, PinPrefix):
	case target != "":
		s.symbolic[name] = target
	default:
		s.refs[name] = oid
		if worktree != "" {
			s.elsewhere[name] = worktree
		}
	}
}

func (r *Repo) readHostHead(ctx context.Context, refs map[string]string) (head, error) {
	if h, ok := parseHead(lineIn(r.GitDir, "HEAD"), refs); ok {
		return h, nil
	}
	// With reftable, that file is a dummy.
	line, err := r.host().Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if line = "ref: " + line; SaidNo(err) {
		line, err = r.host().Run(ctx, "rev-parse", "--verify", "HEAD")
	}
	h, ok := parseHead(line, refs)
	if err == nil && !ok {
		err = errors.New("HEAD is neither a branch nor a commit")
	}
	return h, err
}

func (r *Repo) readHostStashes(ctx context.Context) ([]logEntry, error) {
	listing, err := r.host().Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %H %gn <%ge> %ct +0000%x09%gs", stashRef, "--")
	return chainEntries(parseLog(listing)), err
}
