package gitsync

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// A sandbox that lasts is synchronised in rounds. Import takes its work, Advance
// makes that the new baseline, and Refresh gives it what the host has. The
// caller stores the Repo after each of the last two.

// ErrBusy means that git is at work in the sandbox, and must not be disturbed.
var ErrBusy = errors.New("git is in the middle of something there")

// Advance keeps the work of an Import from being imported again.
func (r *Repo) Advance(imported Outcome) error {
	if imported.seen == nil {
		return nil
	}
	return r.setBaseline(imported.seen)
}

// setBaseline leaves the old one whole, for as long as the stored Repo names it.
func (r *Repo) setBaseline(s *state) error {
	next := *r
	next.SecondBaseline = !r.SecondBaseline
	all := s.files()
	if s.index != nil {
		all["index"] = string(s.index)
	}
	if err := errors.Join(fsutil.RemoveAll(next.baseline()), putAll(next.baseline(), all)); err != nil {
		return err
	}
	r.SecondBaseline = next.SecondBaseline
	return nil
}

// isSandboxOwn reports whether a ref has no counterpart on the host.
func isSandboxOwn(name string) bool {
	return isPerWorktree(name) || strings.HasPrefix(name, worktreeHeads)
}

// Refresh gives the private directory the host's refs, HEAD, index and stashes.
// It returns the files that it wrote or deleted there. absent is as in Setup.
func (r *Repo) Refresh(ctx context.Context, absent []string) (touched []string, err error) {
	base, err := readState(r.baseline())
	if err != nil {
		return nil, err
	}
	host, err := r.readHost(ctx)
	if err == nil {
		r.index, r.indexed, err = r.readHostIndex(ctx)
	}
	if err != nil {
		return nil, err
	}
	want := host.state
	maps.DeleteFunc(want.refs, func(name, _ string) bool { return isSandboxOwn(name) })
	for name, oid := range base.refs {
		if isSandboxOwn(name) {
			want.refs[name] = oid
		}
	}
	sameStashes := slices.EqualFunc(want.stashes, base.stashes, func(a, b logEntry) bool { return a.to == b.to })
	sameIndex := r.sameIndex(base.index)
	if sameIndex && sameStashes && want.head == base.head && maps.Equal(want.refs, base.refs) && maps.Equal(want.notes, base.notes) {
		return nil, nil
	}
	want.journal, want.index = base.journal, base.index
	if want.head != base.head {
		want.journal = parseLog(r.recentJournal())
	}
	if !sameIndex {
		if err := errors.Join(r.needConfig(ctx), r.markAbsent(ctx, absent)); err != nil {
			return nil, err
		}
		want.index = r.index
	}
	if touched, err = r.rewrite(base, &want); err != nil {
		return nil, err
	}
	return touched, r.setBaseline(&want)
}

func (r *Repo) sameIndex(other []byte) bool {
	if bytes.Equal(r.index, other) {
		return true
	}
	ours, _ := parseIndex(r.index, r.HashSize) // readHostIndex has checked it
	theirs, err := parseIndex(other, r.HashSize)
	return err == nil && maps.EqualFunc(ours, theirs, sameStages)
}

// rewrite takes the private directory from base to want, holding git's own locks.
func (r *Repo) rewrite(base, want *state) (touched []string, err error) {
	root, err := os.OpenRoot(r.Private())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range []string{"index.lock", "HEAD.lock", "packed-refs.lock"} {
		lock, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return nil, ErrBusy
		}
		defer func() { _, _ = lock.Close(), root.Remove(name) }()
	}
	if now, err := readState(r.Private()); err != nil || now.damaged || len(now.steps) > 0 || r.Touched() {
		return nil, ErrBusy
	}
	return r.writeDifference(root, base, want)
}

func (r *Repo) writeDifference(root *os.Root, base, want *state) (touched []string, err error) {
	packed := *want
	packed.refs = maps.Clone(want.refs)
	maps.DeleteFunc(packed.refs, func(name, _ string) bool { return isSandboxOwn(name) })
	before, after := base.files(), packed.files()
	before["index"], after["index"] = string(base.index), string(want.index)
	before["packed-refs"] = "" // the baseline's has the loose refs too
	before["shallow"], after["shallow"] = readIn(r.Private(), "shallow"), readIn(r.CommonDir, "shallow")

	var errs []error
	for name, content := range after {
		if content != "" && content != before[name] {
			touched, errs = append(touched, name), append(errs, replace(root, name, content, r.indexed))
		}
	}
	var stale []string // last, since a loose ref hides a packed one
	for name, content := range before {
		if _, stays := after[name]; after[name] == "" && (content != "" || !stays) {
			stale = append(stale, name)
		}
	}
	for name, oid := range base.refs {
		if want.refs[name] != oid {
			stale = append(stale, name, "logs/"+name)
		}
	}
	for _, name := range stale {
		if err := root.Remove(name); err == nil {
			touched = append(touched, name)
		} else if info, _ := root.Lstat(name); info != nil && !info.IsDir() && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return touched, errors.Join(errs...)
}

// replace never opens what is there, which may be a link or a pipe.
func replace(root *os.Root, name, content string, indexed time.Time) error {
	temp := "parallel-cc-" + rand.Text()
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }()
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close(), root.MkdirAll(path.Dir(name), 0o755)); err == nil && name == "index" {
		err = root.Chtimes(temp, indexed, indexed)
	}
	if err != nil {
		return err
	}
	return root.Rename(temp, name)
}

// needConfig is for a Repo that was stored, and so has not read it.
func (r *Repo) needConfig(ctx context.Context) error {
	if r.config != nil {
		return nil
	}
	return r.readConfig(ctx)
}
