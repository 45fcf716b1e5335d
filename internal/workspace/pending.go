package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// Pending represents the changes of a sandbox that have not reached the host: the collected files of a copy, and the
// work in the private git directories. It also owns the pins, which are refs in the host's repositories that keep
// `git gc` from deleting the commits on which those changes build.
//
// A Pending keeps its state in the Record, so any number of Pending values can stand for the same changes.
type Pending struct {
	record *Record
	// sessionID is part of the names of pins, pending refs and files.
	sessionID string
}

// NewPending returns the pending changes of a session's workspace.
func NewPending(record *Record, sessionID string) Pending {
	return Pending{record: record, sessionID: sessionID}
}

// shortID returns the form of the session's ID that is used in file names.
func (p Pending) shortID() string { return p.sessionID[:8] }

// HasChanges reports whether Apply could change anything or return a warning. It does not run git.
func (p Pending) HasChanges() bool {
	r := p.record
	if hasFileChanges(r) {
		return true
	}
	if !r.Copy && len(NewGuard(r).changedFiles()) > 0 {
		return true
	}
	return hasGitChanges(r) || newBundler(r).hasUnbundled() || len(changedGitDirs(r)) > 0
}

// HasGitChanges reports whether the sandbox changed any of the checkout's repositories. It does not run git.
func (p Pending) HasGitChanges() bool { return hasGitChanges(p.record) }

func hasGitChanges(r *Record) bool {
	return slices.ContainsFunc(r.Repos, func(repo *gitsync.Repo) bool { return repo.Private().HasChanges() })
}

// hasFileChanges reports whether a copy may have changed files that are not applied. That includes a copy that has not
// been collected, or whose list of changes cannot be read.
func hasFileChanges(r *Record) bool {
	if !r.Copy {
		return false
	}
	changes, err := r.collectedChanges()
	return err != nil || len(changes) > 0
}

// ChangedRefs returns the names of the refs that the sandbox moved, created or deleted.
func (p Pending) ChangedRefs() []string {
	var refs []string
	for _, repo := range p.record.Repos {
		refs = append(refs, repo.Private().ChangedRefs()...)
	}
	return refs
}

// DropIfTrivial drops the changes of a copy that differs only in modification times and reflogs, as it does after a
// branch was created and deleted again. Such a copy then has nothing pending.
func (p Pending) DropIfTrivial() {
	r := p.record
	changes, err := r.collectedChanges()
	if err != nil || len(changes.WithoutTimeOnly()) > 0 || len(p.ChangedRefs()) > 0 {
		return
	}
	if len(changes) > 0 {
		_ = transfer.Changes{}.Save(r.storage.changesFile()) // If this fails, the new times merely stay pending.
	}
	for _, repo := range r.Repos {
		repo.ReadOnlyReason = "nothing was changed"
	}
}

// Pin saves the record, and then pins the commits that the sandbox started from. The order ensures that no pin exists
// without a record from which it can be removed.
func (p Pending) Pin(ctx context.Context) error {
	for _, repo := range p.record.Repos {
		repo.PinRefPrefix = gitsync.PinPrefix + p.sessionID
	}
	if err := p.record.Save(); err != nil {
		return err
	}
	for _, repo := range p.record.Repos {
		repo.Pins().Update(ctx)
	}
	return nil
}

// PinLater pins the commits only if the run goes on for a while, so that a short run never writes to the repository.
func (p Pending) PinLater(ctx context.Context) {
	for _, repo := range p.record.Repos {
		repo.Pins().CreateLater(ctx, gitsync.PinPrefix+p.sessionID)
	}
}

// KeepForUser stores and pins the changes until the user applies or discards them. A copy that has not been collected
// is kept as by KeepForRetry instead.
func (p Pending) KeepForUser(ctx context.Context) error {
	p.record.Status.AwaitsUser = !p.record.NeedsSandbox()
	return p.keep(ctx)
}

// KeepForRetry stores and pins the changes after an interrupted attempt, so that a later process tries again without
// being asked.
func (p Pending) KeepForRetry(ctx context.Context) error {
	p.record.Status.AwaitsUser = false
	return p.keep(ctx)
}

func (p Pending) keep(ctx context.Context) error {
	if p.record.NeedsSandbox() {
		p.record.Status.LeftInSandbox = true // This makes the session appear in lists as having pending changes.
	}
	p.removeScratchRepos()
	return p.Pin(ctx)
}

// removeScratchRepos deletes the copies of objects that a failed import left behind, which may have filled the disk.
// The next import starts afresh in any case.
func (p Pending) removeScratchRepos() {
	for _, repo := range p.record.Repos {
		_ = fsutil.RemoveAll(filepath.Join(repo.Dir, gitsync.NeutralDirName))
	}
}

// Discard removes the pins and the stored record, after which no process can apply the changes. Call it to drop the
// changes, and also after a successful Apply, so that the changes are not applied twice.
func (p Pending) Discard(ctx context.Context) error {
	for _, repo := range p.record.Repos {
		repo.Pins().Remove(context.WithoutCancel(ctx))
	}
	return os.RemoveAll(p.record.storage.recordFile())
}

// DiscardDamaged is Pending.Discard for a workspace whose record in dir cannot be loaded. It empties dir, and removes
// the session's pins from the repositories that the checkout has now.
func DiscardDamaged(ctx context.Context, checkout, dir, sessionID string) {
	current, err := Inspect(ctx, checkout, dir, InspectOptions{})
	if err != nil {
		return
	}
	for _, repo := range current.Repos {
		repo.PinRefPrefix = gitsync.PinPrefix + sessionID
		repo.Pins().Remove(ctx)
	}
}
