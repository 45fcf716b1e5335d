package gitsync

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// A sandbox that lasts is synchronised in rounds. Import takes its work, Advance
// makes that the new baseline, and a Refresh gives it what the host has. The
// caller stores the Repo after each of the last two.

// ErrBusy means that git has moved on in the sandbox since the import, or holds a lock there.
var ErrBusy = errors.New("git is at work there, or has left a .lock file")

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

// Refresh is what the host has changed since the baseline, as changes to the
// files of the private directory. It touches no more than it must, since a
// command may be using git there.
type Refresh struct {
	// Locks are git's own, to hold meanwhile.
	Locks []string
	// Plan sets the rest. None of these files may change between then and the writing.
	Writes           map[string]string
	Removals, Relied []string

	repo       *Repo
	base, want *state
	config     *configUpdate
	// checkout means that HEAD or the index changes.
	checkout, newIndex bool
}

// Refresh returns nil if the sandbox has all that the host has. absent is as in Setup.
func (r *Repo) Refresh(ctx context.Context, absent []string) (*Refresh, error) {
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
	f := &Refresh{repo: r, base: base, want: &host.state, newIndex: !r.sameIndex(r.index, base.index)}
	want := f.want
	maps.DeleteFunc(want.refs, func(name, _ string) bool { return isSandboxOwn(name) })
	for name, oid := range base.refs {
		if isSandboxOwn(name) && want.head == base.head {
			want.refs[name] = oid
		}
	}
	if sameStashes(want, base) {
		want.stashes = base.stashes
	}
	f.checkout = f.newIndex || want.head != base.head
	f.config, err = r.planConfigUpdate(ctx)
	if err != nil || f.isEmpty() {
		return nil, err
	}
	f.Locks = f.locks()
	if want.journal, want.index, want.steps = base.journal, base.index, base.steps; want.head != base.head {
		want.journal, want.steps = parseLog(r.recentJournal(ctx)), nil // which gives up a rebase, as between runs
	}
	if f.newIndex {
		err = errors.Join(r.needConfig(ctx), r.markAbsent(ctx, absent))
		want.index = r.index
	}
	return f, err
}

func (f *Refresh) isEmpty() bool {
	base, want := f.base, f.want
	return !f.checkout && f.config == nil && sameStashes(want, base) && maps.Equal(want.refs, base.refs) && maps.Equal(want.notes, base.notes)
}

func (f *Refresh) locks() []string {
	locks := []string{"packed-refs.lock"}
	if f.checkout {
		locks = append(locks, "index.lock", "HEAD.lock")
	}
	if f.config != nil {
		locks = append(locks, "config.lock")
	}
	return locks
}

func sameStashes(a, b *state) bool {
	return slices.EqualFunc(a.stashes, b.stashes, func(x, y logEntry) bool { return x.to == y.to })
}

func (r *Repo) sameIndex(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	first, errA := parseIndex(a, r.HashSize)
	second, errB := parseIndex(b, r.HashSize)
	return errA == nil && errB == nil && maps.EqualFunc(first, second, sameStages)
}

// Plan reads the private directory, and fails with ErrBusy if what is to change there has changed already.
func (f *Refresh) Plan() error {
	base, want := f.base, f.want
	now, err := readState(f.repo.Private())
	if err != nil || now.damaged || f.overtakenBy(now) {
		return ErrBusy
	}
	f.Relied = nil
	if f.checkout {
		f.Relied = []string{"HEAD", "index"}
		if base.head.branch != "" {
			f.Relied = append(f.Relied, base.head.branch)
		}
	}
	packed := *want
	f.Removals = nil // a plan replaces the one before
	if packed.refs, err = f.planRefs(now); err != nil {
		return err
	}
	before, after := base.files(), packed.files()
	before["index"], after["index"] = string(base.index), string(want.index)
	before["shallow"], after["shallow"] = readIn(f.repo.Private(), "shallow"), readIn(f.repo.CommonDir, "shallow")
	before["packed-refs"], f.Writes = "", files{}
	for name := range mapsUnion(before, after) {
		if _, stays := after[name]; !stays || (after[name] == "" && before[name] != "") {
			f.Removals = append(f.Removals, name)
		} else if after[name] != before[name] {
			f.Writes[name] = after[name]
		}
	}
	if len(base.steps) > len(want.steps) {
		f.Removals = append(f.Removals, stepDirs()...) // which are empty by then
	}
	return f.planConfig()
}

func (f *Refresh) planConfig() error {
	if f.config == nil {
		return nil
	}
	if readIn(f.repo.Private(), "config") != f.config.was {
		return ErrBusy
	}
	f.Relied = append(f.Relied, "config")
	f.Writes["config"] = f.config.next
	return nil
}

// planRefs returns what packed-refs is to hold: the sandbox's refs as they are now, with the host's changes.
func (f *Refresh) planRefs(now *state) (map[string]string, error) {
	base, want, refs := f.base, f.want, now.refs
	for _, name := range slices.Sorted(maps.Keys(mapsUnion(base.refs, want.refs))) {
		switch {
		case want.refs[name] == base.refs[name], strings.HasPrefix(name, worktreeHeads):
		case refs[name] != base.refs[name]:
			return nil, ErrBusy
		default:
			refs[name], f.Removals = want.refs[name], append(f.Removals, name, "logs/"+name) // a loose ref hides a packed one
		}
	}
	stashes := want.stashes
	if sameStashes(want, base) {
		stashes = now.stashes
	}
	if len(stashes) > 0 { // after a `git gc` there, it is nowhere else
		refs[stashRef] = stashes[len(stashes)-1].to
	}
	maps.DeleteFunc(refs, func(name, oid string) bool { return oid == "" || isSandboxOwn(name) })
	return refs, nil
}

func (f *Refresh) overtakenBy(now *state) bool {
	base, want := f.base, f.want
	return (f.checkout && (now.head != base.head || !maps.Equal(now.steps, base.steps) || !f.repo.sameIndex(now.index, base.index))) ||
		(!sameStashes(want, base) && !sameStashes(now, base)) || (!maps.Equal(want.notes, base.notes) && !maps.Equal(now.notes, base.notes))
}

func mapsUnion[M ~map[string]string](a, b M) M {
	union := M{}
	maps.Copy(union, a)
	maps.Copy(union, b)
	return union
}

// Indexed is the time that the index must have, by which git knows what to doubt.
func (f *Refresh) Indexed() time.Time { return f.repo.indexed }

// Done follows the writing.
func (f *Refresh) Done() error {
	if f.config != nil {
		if err := fsutil.WriteAtomic(filepath.Join(f.repo.Dir, sharedFile), []byte(f.config.shared), 0o600); err != nil {
			return err
		}
	}
	return f.repo.setBaseline(f.want)
}

// lockMark is in the lock files that Apply makes.
const lockMark = "parallel-cc\n"

// ClearOwnLocks removes those of an Apply that was killed.
func (r *Repo) ClearOwnLocks() {
	root, err := os.OpenRoot(r.Private())
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range []string{"packed-refs.lock", "index.lock", "HEAD.lock", "config.lock"} {
		if content, _ := fsutil.ReadRegular(root, name, int64(len(lockMark))); string(content) == lockMark {
			_ = root.Remove(name)
		}
	}
}

// Apply is Plan, the writing and Done, for a private directory that is mounted.
func (f *Refresh) Apply() error {
	root, err := os.OpenRoot(f.repo.Private())
	if err != nil {
		return err
	}
	defer root.Close()
	if f.checkout && f.Plan() != nil { // first with no lock, which would make a busy git fail
		return ErrBusy
	}
	for _, name := range f.Locks {
		lock, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return ErrBusy
		}
		_, _ = lock.WriteString(lockMark)
		defer func() { _, _ = lock.Close(), root.Remove(name) }()
	}
	if err := f.Plan(); err != nil {
		return err
	}
	for name, content := range f.Writes {
		err = errors.Join(err, replace(root, name, content, f.Indexed()))
	}
	if err != nil {
		return err
	}
	for _, name := range f.Removals {
		_ = root.Remove(name) // most are not there, and a directory may be in use
	}
	return f.Done()
}

// replace never opens what is there, which may be a link or a pipe.
func replace(root *os.Root, name, content string, modified time.Time) error {
	temp := "parallel-cc-" + rand.Text()
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temp) }()
	_, err = file.WriteString(content)
	if err = errors.Join(err, file.Close(), root.MkdirAll(path.Dir(name), 0o755), root.Chtimes(temp, modified, modified)); err != nil {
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
