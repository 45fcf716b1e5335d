package gitsync

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// A kept sandbox is synced in rounds. Each round imports the sandbox's work, makes that the new baseline, and then
// refreshes the private directory with the host's changes. The caller stores the Repo after each of the last two steps.

// ErrBusy means that git has changed something in the sandbox since the import, or holds a lock there.
var ErrBusy = errors.New("git is running in the sandbox, or has left a .lock file there")

// Refresh expresses the host's changes since the baseline as changes to the files of the private directory. It touches
// as few files as it can, because a command may be using git there.
//
// For a mounted private directory, call Apply. For a copy, call Plan, carry out the plan in the sandbox, and call Done.
type Refresh struct {
	// Locks are the lock files of git that must be held during the update.
	Locks []string
	// Writes maps the files to write to their content. Plan sets it.
	Writes map[string]string
	// Removals are the files to remove, which need not exist. Plan sets it.
	Removals []string
	// Dependencies holds the files that the plan depends on. Neither they nor the files above may change between Plan
	// and the update.
	Dependencies []string

	repo *Repo
	// base is the baseline, and target is the state that the sandbox is to have.
	base, target *gitdir.State
	// config is nil if the host's settings have not changed.
	config *configUpdate
	// rules holds the files of ignore rules and attributes that have changed on the host. syncedRules is then the new
	// content of syncedRulesFile.
	rules       gitdir.Files
	syncedRules string
	// changesCheckout means that HEAD or the index changes.
	changesCheckout bool
}

// Refresh returns the host's changes, or nil if there are none. The absent paths are tracked, but left out of the
// sandbox. If it returns nil, it may not have loaded the host's configuration and index.
func (p Private) Refresh(ctx context.Context, absent []string) (*Refresh, error) {
	inputs := readRefreshInputs(p.repo)
	if inputs.areUnchanged() {
		return nil, nil
	}
	refresh, err := p.compareWithHost(ctx, absent)
	if refresh == nil && err == nil {
		inputs.remember(ctx)
	}
	return refresh, err
}

// compareWithHost is Refresh that always asks git. Every file that it reads must be part of digestInputs.
func (p Private) compareWithHost(ctx context.Context, absent []string) (*Refresh, error) {
	base, err := gitdir.ReadState(p.repo.Baseline().dir())
	if err != nil {
		return nil, err
	}
	host, err := p.repo.readHostState(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.repo.Index().load(ctx); err != nil {
		return nil, err
	}
	headChanged := host.Head != base.Head
	indexChanged := !gitdir.SameIndex(p.repo.index.data, base.Index, p.repo.HashSize)
	f := &Refresh{
		repo:            p.repo,
		base:            base,
		target:          refreshTarget(base, host),
		changesCheckout: headChanged || indexChanged,
	}
	f.config, err = newConfigUpdate(ctx, p.repo)
	if err != nil {
		return nil, err
	}
	f.rules, f.syncedRules = p.repo.Rules().changedFiles()
	// Moving HEAD on the host abandons an unfinished rebase, as it does between runs.
	if headChanged || base.HasCopiedOperation() {
		f.target.SequencerFiles = nil
	}
	p.repo.readCallersState(f.target)
	if f.isEmpty() {
		return nil, nil
	}

	f.Locks = f.neededLocks()
	if headChanged {
		f.target.Reflog = gitdir.ParseReflog(p.repo.sharedReflog(ctx))
	}
	if indexChanged {
		if err := p.repo.ensureConfig(ctx); err != nil {
			return nil, err
		}
		if err := p.repo.Index().markAbsent(ctx, absent); err != nil {
			return nil, err
		}
		f.target.Index = p.repo.index.data
	}
	return f, nil
}

// refreshTarget returns the baseline with the host's HEAD, refs, stashes and merge files.
func refreshTarget(base *gitdir.State, host *hostState) *gitdir.State {
	target := &gitdir.State{
		Head:           host.Head,
		Refs:           maps.Clone(host.Refs),
		Stashes:        host.Stashes,
		MergeFiles:     host.MergeFiles,
		Reflog:         base.Reflog,
		SequencerFiles: base.SequencerFiles,
		Index:          base.Index,
	}
	maps.DeleteFunc(target.Refs, func(name, _ string) bool { return isSandboxLocalRef(name) })
	for name, oid := range base.Refs {
		if isSandboxLocalRef(name) && host.Head == base.Head {
			target.Refs[name] = oid
		}
	}
	if target.SameStashes(base) {
		// The host's entries can differ in their times, which is no reason to rewrite the sandbox's.
		target.Stashes = base.Stashes
	}
	return target
}

// isSandboxLocalRef reports whether a ref of the sandbox has no counterpart on the host.
func isSandboxLocalRef(name string) bool {
	return gitdir.IsPerWorktree(name) || strings.HasPrefix(name, gitdir.WorktreeHeadPrefix)
}

func (f *Refresh) changesStashes() bool { return !f.target.SameStashes(f.base) }

func (f *Refresh) changesMergeFiles() bool {
	return !maps.Equal(f.target.MergeFiles, f.base.MergeFiles)
}

func (f *Refresh) isEmpty() bool {
	return !f.changesCheckout && !f.changesStashes() && !f.changesMergeFiles() &&
		f.config == nil && len(f.rules) == 0 && maps.Equal(f.target.Refs, f.base.Refs) &&
		f.target.CommitMessage == nil && maps.Equal(f.target.SequencerFiles, f.base.SequencerFiles)
}

func (f *Refresh) neededLocks() []string {
	locks := []string{"packed-refs.lock"}
	if f.changesCheckout {
		locks = append(locks, "index.lock", "HEAD.lock")
	}
	if f.config != nil {
		locks = append(locks, "config.lock")
	}
	return locks
}

// IndexModTime returns the modification time that the sandbox's index must get. Git decides by it which cached file
// attributes to distrust.
func (f *Refresh) IndexModTime() time.Time { return f.repo.index.modTime }

// Done records that the plan has been carried out, by making its result the new baseline.
func (f *Refresh) Done() error {
	if f.config != nil {
		file := filepath.Join(f.repo.Dir, syncedConfigFile)
		if err := fsutil.WriteAtomic(file, []byte(f.config.synced), 0o600); err != nil {
			return err
		}
	}
	if len(f.rules) > 0 {
		file := filepath.Join(f.repo.Dir, syncedRulesFile)
		if err := fsutil.WriteAtomic(file, []byte(f.syncedRules), 0o600); err != nil {
			return err
		}
	}
	return f.repo.Baseline().set(f.target)
}
