package workspace

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// Syncer synchronises a kept sandbox with the host, before or after a command. Any process may do that. The process
// must hold the session's shared lock, and must call Record.Reload first.
//
// The box argument of its methods is used only for a copy, and may otherwise be nil.
type Syncer struct {
	record  *Record
	pending Pending
	// unapplied holds the paths whose changes ToHost could not apply. ToSandbox must not overwrite those paths.
	unapplied map[string]bool
}

// NewSyncer returns a syncer for one call of ToHost, which one call of ToSandbox may follow.
func NewSyncer(record *Record, sessionID string) *Syncer {
	return &Syncer{record: record, pending: NewPending(record, sessionID)}
}

// ToHost applies what the sandbox has changed since the last sync. Changes that cannot be applied stay in the sandbox.
// After an error, the result still describes what was done.
func (s *Syncer) ToHost(ctx context.Context, box transfer.Box, options ApplyOptions) (ApplyResult, error) {
	r := s.record
	if err := r.checkNotReplaced(); err != nil && !options.Force {
		return ApplyResult{}, err
	}
	guard := NewGuard(r)
	if err := guard.refresh(ctx); err != nil {
		return ApplyResult{}, err
	}
	// After this sync, only a process that was left running could change a protected file. The user is far more likely
	// to, and the user's edit must not be undone from a backup.
	defer guard.backups().Clear()
	if !r.Copy {
		return s.bindMountToHost(ctx, options)
	}
	result, err := s.copyToHost(ctx, box, options)
	dropErr := r.DropCollected()
	return result, errors.Join(err, dropErr)
}

func (s *Syncer) bindMountToHost(ctx context.Context, options ApplyOptions) (ApplyResult, error) {
	if !s.needsApply() {
		return ApplyResult{}, nil
	}
	// The record is updated even after an error, because part of the work may have been applied.
	result, applyErr := s.apply(ctx, options)
	s.record.protection.files.UpdateFingerprints(s.record.Checkout)
	pinErr := s.pending.Pin(ctx)
	return result, errors.Join(applyErr, pinErr)
}

func (s *Syncer) copyToHost(ctx context.Context, box transfer.Box, options ApplyOptions) (ApplyResult, error) {
	warnings, err := CollectLive(ctx, s.record, box)
	if err != nil {
		return ApplyResult{}, err
	}
	collected, err := s.record.collectedChanges()
	if err != nil {
		return ApplyResult{}, err
	}
	if !s.needsApply() {
		return ApplyResult{}, nil
	}
	// The manifest and the record are updated even after an error, because part of the work may have been applied.
	result, applyErr := s.apply(ctx, options)
	result.Warnings = slices.Concat(warnings, result.Warnings)
	manifestErr := s.addAppliedToManifest(collected)
	pinErr := s.pending.Pin(ctx)
	return result, errors.Join(applyErr, manifestErr, pinErr)
}

// needsApply is also true if the last sync left changes that are now gone, because Status.LeftInSandbox must be
// cleared.
func (s *Syncer) needsApply() bool { return s.pending.HasChanges() || s.record.Status.LeftInSandbox }

// apply applies the changes, and updates the record's status without saving the record.
func (s *Syncer) apply(ctx context.Context, options ApplyOptions) (ApplyResult, error) {
	result, err := s.pending.apply(ctx, options, applyIncremental)
	s.record.Status.LeftInSandbox = result.Pending
	if len(result.PendingRefs) > 0 {
		s.record.Status.rounds++
	}
	return result, err
}

// addAppliedToManifest notes which of the collected changes both sides now have, so that they are not collected again.
func (s *Syncer) addAppliedToManifest(collected transfer.Changes) error {
	remaining, err := s.record.collectedChanges()
	if err != nil {
		return err
	}
	s.unapplied = map[string]bool{}
	for _, change := range remaining {
		s.unapplied[string(change.Path)] = true
	}
	manifestFile := s.record.storage.manifestFile()
	manifest, err := transfer.LoadManifest(manifestFile)
	if err != nil {
		return err
	}
	manifest.Adopt(slices.DeleteFunc(collected, func(c transfer.Change) bool { return s.unapplied[string(c.Path)] }))
	return manifest.Save(manifestFile)
}

// ToSandbox gives the sandbox the host's current state. It must follow a ToHost that met no blocking conflict. It
// overwrites nothing that has changed in the sandbox since then.
func (s *Syncer) ToSandbox(ctx context.Context, box transfer.Box) error {
	r := s.record
	if !r.Copy {
		// One repository that is busy does not keep the others from being refreshed.
		var errs []error
		for _, repo := range r.Repos {
			errs = append(errs, s.refreshMountedRepo(ctx, repo))
		}
		return errors.Join(errs...)
	}
	manifest, err := transfer.LoadManifest(r.storage.manifestFile())
	if err != nil {
		return err
	}
	// The manifest is saved even after an error, because part of the update may have reached the sandbox.
	updateErr := s.updateCopy(ctx, rebaseBox(box, r.Root()), manifest)
	saveErr := manifest.Save(r.storage.manifestFile())
	return errors.Join(updateErr, saveErr)
}

func (s *Syncer) refreshMountedRepo(ctx context.Context, repo *gitsync.Repo) error {
	repo.Private().ClearOwnLocks()
	refresh, err := repo.Private().Refresh(ctx, nil)
	if err != nil || refresh == nil {
		return err
	}
	// The record is saved and pinned even after an error, because the baseline may have changed.
	applyErr := refresh.Apply()
	pinErr := s.pending.Pin(ctx)
	return errors.Join(applyErr, pinErr)
}

// updateCopy uploads the host's changes to files and to git in one step, so that the two always agree.
func (s *Syncer) updateCopy(ctx context.Context, box transfer.Box, manifest transfer.Manifest) error {
	r := s.record
	selected, err := s.selectFiles(ctx, manifest)
	if err != nil {
		return err
	}
	update, err := manifest.Update(r.Checkout, selected.sortedNames())
	if err != nil {
		return err
	}
	git := gitUpdate{record: r, box: box, manifest: manifest, update: update, newIndexes: map[int]*gitsync.Refresh{}}
	var refreshes []*gitsync.Refresh
	for i, repo := range r.Repos {
		refresh, err := repo.Private().Refresh(ctx, selected.absent[repo.Path])
		if err != nil {
			return err
		}
		if refresh == nil {
			continue
		}
		if err := git.addRepo(ctx, i, refresh); err != nil {
			return err
		}
		refreshes = append(refreshes, refresh)
	}
	if err := update.Apply(ctx, box, r.stagingDir()); err != nil {
		return err
	}
	if len(refreshes) == 0 {
		return nil
	}
	// The sandbox now has every refresh, so each is completed and pinned even if another fails.
	var errs []error
	for _, refresh := range refreshes {
		errs = append(errs, refresh.Done())
	}
	errs = append(errs, s.pending.Pin(ctx))
	_ = git.restampUpdatedFiles(ctx) // If this fails, the next `git status` in the sandbox refreshes the index.
	return errors.Join(errs...)
}

// selectFiles returns the paths to compare between the host and the copy.
func (s *Syncer) selectFiles(ctx context.Context, manifest transfer.Manifest) (*selection, error) {
	r := s.record
	current, err := inspectAgain(ctx, r)
	if err != nil {
		return nil, err
	}
	selected, err := newSelection(current, r.excluded.skip)
	if err != nil {
		return nil, err
	}
	if err := selected.addCheckout(ctx); err != nil {
		return nil, err
	}
	// The copy also has files that a new selection lacks: those that were deleted on the host, and ignored files that
	// the sandbox created.
	for name, sent := range manifest {
		if _, isSelected := selected.names[name]; isSelected || selected.isReserved(name) {
			continue
		}
		if !fsutil.Exists(r.hostPath(name)) || selected.admit(name, sent.Kind == tunnel.Directory) {
			selected.add(name, false)
		}
	}
	maps.DeleteFunc(selected.names, func(name string, _ bool) bool { return s.unapplied[name] })
	return selected, nil
}

// gitUpdate adds the host's git changes to an update of a copy.
type gitUpdate struct {
	record   *Record
	box      transfer.Box
	manifest transfer.Manifest
	update   *transfer.Update
	// newIndexes holds the refreshes that write an index, by the position of their repository in the record.
	newIndexes map[int]*gitsync.Refresh
}

// addRepo adds the refresh of the repository with index i. It uploads new objects at once, because they must arrive
// before the refs that point to them.
func (g gitUpdate) addRepo(ctx context.Context, i int, refresh *gitsync.Refresh) error {
	r := g.record
	if err := refresh.Plan(); err != nil {
		return err
	}
	for _, source := range objectSources(r, i) {
		if err := transfer.TopUp(ctx, g.box, source); err != nil {
			return err
		}
	}
	if refresh.Writes["index"] != "" {
		index, err := restampedIndex(ctx, r.Repos[i], stampLookup(g.manifest, r.Repos[i], g.update))
		if err != nil {
			return err
		}
		refresh.Writes["index"] = string(index)
		g.newIndexes[i] = refresh
	}
	gitDir := r.relativePath(r.gitPaths(i).private) + "/"
	addSteps := func(action tunnel.Action, names []string) {
		for _, name := range names {
			g.update.Add(action, gitDir+name)
		}
	}
	addSteps(tunnel.Lock, refresh.Locks)
	addSteps(tunnel.Check, refresh.Dependencies)
	for name, content := range refresh.Writes {
		g.update.Write(gitDir+name, content, refresh.IndexModTime())
	}
	addSteps(tunnel.Delete, refresh.Removals)
	return nil
}

// restampUpdatedFiles writes each new index again, with the attributes of the files that the update has just written.
// Those are known only afterwards, and without them `git diff-index` would report the files as modified.
func (g gitUpdate) restampUpdatedFiles(ctx context.Context) error {
	if len(g.newIndexes) == 0 || !g.update.ChangesFiles() {
		return nil
	}
	r := g.record
	stamps, err := g.update.FinalStamps(ctx, g.box, r.excluded.skip)
	if err != nil {
		return err
	}
	for i, refresh := range g.newIndexes {
		name := r.relativePath(r.gitPaths(i).private) + "/index"
		current, isUnchanged := stamps[name]
		if !isUnchanged {
			continue
		}
		index, err := restampedIndex(ctx, r.Repos[i], g.finalStampLookup(r.Repos[i], stamps))
		if err != nil {
			return err
		}
		rewrite := g.update.Rewrite(name, current, string(index), refresh.IndexModTime())
		if err := rewrite.Apply(ctx, g.box, r.stagingDir()); err != nil {
			return err
		}
	}
	return nil
}

// finalStampLookup is stampLookup once the update has been applied, and has given files the stamps in updated.
func (g gitUpdate) finalStampLookup(repo *gitsync.Repo, updated map[string]tunnel.Stamp) stampFinder {
	findOther := stampLookup(g.manifest, repo, g.update)
	return func(file string) (tunnel.Stamp, bool) {
		if stamp, found := updated[path.Join(repo.Path, file)]; found {
			return stamp, true
		}
		return findOther(file)
	}
}

// restampedIndex returns the host's index with file attributes that describe the files in the sandbox.
func restampedIndex(ctx context.Context, repo *gitsync.Repo, lookup stampFinder) ([]byte, error) {
	dirty, err := repo.Index().DirtyFiles(ctx)
	if err != nil {
		return nil, err
	}
	index, _, err := repo.Index().Restamp(dirty, lookup)
	return index, err
}
