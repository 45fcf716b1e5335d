package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathspec"
	"parallel-cc/internal/workspace/protect"
	"parallel-cc/internal/workspace/transfer"
)

// LockFunc waits for the exclusive right to apply changes to a repository or checkout, which dir identifies.
type LockFunc func(ctx context.Context, dir string) (unlock func(), err error)

// ApplyOptions says how to apply a sandbox's changes to the host.
type ApplyOptions struct {
	// Lock is called only when there is something to apply.
	Lock LockFunc
	// LedgerFile lists the files that all runs have added to this checkout.
	LedgerFile string
	// Force applies the changes of a copy despite conflicts, and keeps the host's version beside each conflicting file.
	// It also accepts a checkout that has been replaced.
	Force bool
	// Paths, unless it is empty, limits the apply to some files of a copy. Commits and refs then stay pending.
	Paths pathspec.List
	// BeforeCommand means that this process has run no command yet, so the changes are those of other processes.
	BeforeCommand bool
}

// ApplyResult says what became of a sandbox's changes.
type ApplyResult struct {
	// Files counts the files that were changed from a copy.
	Files   int              `json:"filesDownloaded"`
	Commits []gitsync.Commit `json:"commits,omitempty"`
	// PendingRefs holds the pending refs, which keep the commits that could not be imported to their own refs.
	PendingRefs []gitsync.PendingRef `json:"parked,omitempty"`
	Conflicts   []transfer.Conflict  `json:"conflicts,omitempty"`
	Warnings    []string             `json:"warnings,omitempty"`
	// Pending means that some or all of the changed files have not been applied.
	Pending bool `json:"pending,omitempty"`
	// Partial is set if ApplyOptions.Paths limited the apply.
	Partial *PartialResult `json:"partial,omitempty"`
}

// IsHeldByConflicts reports whether any change that was meant to be applied is still pending.
func (r ApplyResult) IsHeldByConflicts() bool {
	if r.Partial != nil {
		return r.Partial.hasConflicts
	}
	return r.Pending
}

func (r *ApplyResult) addImport(outcome gitsync.ImportResult) {
	r.PendingRefs = append(r.PendingRefs, outcome.PendingRefs...)
	r.Warnings = append(r.Warnings, outcome.Warnings...)
	r.Commits = append(outcome.Commits, r.Commits...)
}

// applyMode says whether more changes will follow.
type applyMode int

const (
	// applyFinal is for a sandbox that has ended.
	applyFinal applyMode = iota
	// applyIncremental is for a sandbox that keeps running, and will be synced again.
	applyIncremental
)

// Apply applies the collected files of a copy to the checkout, and imports the sandbox's git work. In a bind-mounted
// workspace it first repairs the protected files. After an error, the result still describes what was done. Apply can
// be repeated after a failure or a kill.
func (p Pending) Apply(ctx context.Context, options ApplyOptions) (ApplyResult, error) {
	return p.apply(ctx, options, applyFinal)
}

func (p Pending) apply(ctx context.Context, options ApplyOptions, mode applyMode) (ApplyResult, error) {
	a := applier{pending: p, record: p.record, options: options, mode: mode}
	err := a.run(ctx)
	return a.result, err
}

// ImportBranch imports one branch, and leaves the checkout and all other changes as they are. The workspace must have
// a repository.
func (p Pending) ImportBranch(ctx context.Context, options ApplyOptions, branch string) (ApplyResult, error) {
	r := p.record
	unlock, err := options.Lock(ctx, r.Repos[0].CommonDir)
	if err != nil {
		return ApplyResult{}, err
	}
	defer unlock()
	markWithheldFiles(r, options.LedgerFile)
	var result ApplyResult
	// A submodule is imported before the commit that refers to it.
	for i, repo := range slices.Backward(r.Repos) {
		name := branch
		if i > 0 {
			name = "" // For a submodule, only HEAD is kept, as a pending ref.
		}
		outcome, err := repo.ImportBranch(ctx, p.sessionID, name)
		result.addImport(outcome)
		if err != nil {
			return result, err
		}
	}
	return result, nil
}

// applier holds the state of one Apply.
type applier struct {
	pending Pending
	record  *Record
	options ApplyOptions
	mode    applyMode
	result  ApplyResult
}

func (a *applier) warn(warnings ...string) {
	a.result.Warnings = append(a.result.Warnings, warnings...)
}

func (a *applier) run(ctx context.Context) error {
	r := a.record
	isPartial := len(a.options.Paths) > 0
	isGone := !fsutil.IsDir(r.Checkout) || (len(r.Repos) > 0 && r.Repos[0].IsRemoved())
	if isGone && isPartial {
		return checkoutGoneError(r)
	}
	if isGone {
		return a.rescueCommits(ctx)
	}
	lockDir := r.Checkout
	if len(r.Repos) > 0 {
		lockDir = r.Repos[0].CommonDir
	}
	unlock, err := a.options.Lock(ctx, lockDir)
	if err != nil {
		return err
	}
	defer unlock()
	markWithheldFiles(r, a.options.LedgerFile)
	if !r.Copy {
		a.warn(NewGuard(r).repair()...)
		a.warn(reportGitDirs(r, a.mode)...)
	}
	if err := r.checkNotReplaced(); err != nil && !a.options.Force && (r.Copy || hasGitChanges(r)) {
		force := "`parallel-cc sandbox apply --force " + a.pending.shortID() + "`"
		return hint.With(err, "move the original directory back (or apply the changes to the new one with "+force+")")
	}
	if isPartial {
		return a.applySelectedFiles()
	}
	if r.Copy {
		// Commits are not imported without their files, which would leave the work tree out of step with HEAD.
		blocked, err := a.applyFiles()
		if blocked || err != nil {
			return err
		}
	}
	return a.importRepos(ctx)
}

// importRepos bundles the repositories that the sandbox created, and imports the others. It continues after an error,
// so that one damaged repository does not hold back the rest.
func (a *applier) importRepos(ctx context.Context) error {
	bundleDir := filepath.Join(a.record.Rules.StateDir, "bundles", a.pending.shortID())
	messages, err := newBundler(a.record).bundleOnce(ctx, bundleDir)
	a.warn(messages...)
	errs := []error{err}
	// A submodule is imported before the commit that refers to it.
	for _, repo := range slices.Backward(a.record.Repos) {
		errs = append(errs, a.importRepo(ctx, repo))
	}
	return errors.Join(errs...)
}

// readOnlyChangeWarning is for a file of repo that the sandbox changed only in the index. Its commands name the
// repository, because the user may be in a subdirectory, and the file may be in a submodule.
func readOnlyChangeWarning(repo *gitsync.Repo, file string) string {
	git := "git -C " + hint.ShellQuote(repo.Top())
	return path.Join(repo.Path, file) + " changed in git, but not on disk: it was read-only in the sandbox, " +
		"because git on the host runs it or reads settings from it. Review it with `" + git + " diff`, " +
		"then update the file with `" + git + " restore " + hint.ShellQuote(file) + "`"
}

func (a *applier) importRepo(ctx context.Context, repo *gitsync.Repo) error {
	importWork := repo.Import
	if a.options.BeforeCommand {
		importWork = repo.ImportEarlierWork
	}
	outcome, err := importWork(ctx, a.refLabel())
	// An import that failed may have done part of its work, which must be reported.
	a.result.addImport(outcome)
	for _, file := range outcome.Restaged {
		name := path.Join(repo.Path, file)
		if !a.record.Copy && NewGuard(a.record).isMountedReadOnly(name) {
			a.warn(readOnlyChangeWarning(repo, file))
		}
	}
	if err != nil {
		return err
	}
	if a.mode == applyIncremental {
		return repo.Baseline().Advance(outcome)
	}
	// This keeps a repeated Apply from importing the repository again.
	repo.ReadOnlyReason = "its changes have been applied"
	return nil
}

// refLabel returns the label of the pending refs that this Apply creates. It differs from the labels of a kept
// sandbox's earlier pending refs.
func (a *applier) refLabel() string {
	rounds := a.record.Status.rounds
	if rounds == 0 {
		return a.pending.sessionID
	}
	return fmt.Sprint(a.pending.sessionID, "-", rounds+1)
}

func checkoutGoneError(r *Record) error {
	return hint.New("the checkout "+r.Checkout+" no longer exists", "restore the checkout at that path")
}

// rescueCommits handles a checkout that is gone. The repository of a linked worktree is elsewhere, so it can still keep
// the commits as pending refs. Any other change needs the checkout, and causes an error.
func (a *applier) rescueCommits(ctx context.Context) error {
	r := a.record
	errGone := checkoutGoneError(r)
	if len(r.Repos) == 0 || !fsutil.IsDir(r.Repos[0].CommonDir) {
		return errGone
	}
	unlock, err := a.options.Lock(ctx, r.Repos[0].CommonDir)
	if err != nil {
		return err
	}
	defer unlock()
	// A worktree that its repository still lists may only have been moved.
	needsCheckout := a.mode == applyIncremental || !r.Repos[0].IsRemoved() || hasFileChanges(r)
	for _, repo := range slices.Backward(r.Repos) {
		if !fsutil.IsDir(repo.CommonDir) {
			// The git directory of this submodule was deleted with the worktree.
			needsCheckout = needsCheckout || repo.Private().HasChanges()
			continue
		}
		outcome, err := repo.Rescue(ctx, a.refLabel())
		a.result.addImport(outcome)
		if err != nil {
			return errors.Join(errGone, err)
		}
	}
	if needsCheckout {
		return errGone
	}
	return nil
}

// applyFiles applies the collected changes of a copy, and stores those that remain. It reports whether a conflict
// blocked all of the changes.
func (a *applier) applyFiles() (bool, error) {
	changes, err := a.record.collectedChanges()
	if err != nil || len(changes) == 0 {
		return false, err
	}
	return a.applyChanges(changes, func(remaining transfer.Changes) error {
		return remaining.Save(a.record.storage.changesFile())
	})
}

// applyChanges applies some changes to files, and calls saveRemaining with those that it could not apply. It reports
// whether a conflict blocked all of them, in which case it has written nothing.
func (a *applier) applyChanges(changes transfer.Changes, saveRemaining func(transfer.Changes) error) (bool, error) {
	ledger, _ := transfer.LoadManifest(a.options.LedgerFile) // Without the ledger, more changes stay pending.
	plan, err := changes.Plan(a.target(ledger))
	if err != nil {
		return false, err
	}
	a.result.Conflicts = plan.Conflicts
	a.result.Pending = len(plan.Held) > 0
	if plan.Blocked() {
		return true, nil
	}
	remaining, applyErr := a.writeFiles(plan)
	if backedUp := plan.BackedUp(); applyErr == nil && len(backedUp) > 0 {
		a.warn("your versions of these files are saved with the suffix " + a.backupSuffix() + ": " +
			Summarize(backedUp))
	}
	// The user may have passed --force for the sake of another file, so these paths get a warning.
	if a.options.Force && len(plan.GitDirPaths) > 0 {
		a.warn("git would treat these paths as a repository or as its configuration; " +
			"review them before you run git there: " +
			Summarize(plan.GitDirPaths))
	}
	// Progress is stored even after an error, so that the next attempt continues from there.
	ledgerErr := a.updateLedger(ledger, plan)
	saveErr := saveRemaining(remaining)
	return false, errors.Join(applyErr, ledgerErr, saveErr)
}

// target returns the rules for applying changes to the checkout.
func (a *applier) target(ledger transfer.Manifest) transfer.Target {
	r := a.record
	protectedInodes := sync.OnceValue(func() protect.Inodes {
		return protect.FindInodes(r.Checkout, r.protection.files, r.Repos)
	})
	target := transfer.Target{
		Dir:       r.Checkout,
		Since:     r.Started,
		Guarded:   NewGuard(r).refusal,
		Obeyed:    func(info fs.FileInfo) bool { return protectedInodes().Contains(info) },
		Delivered: ledger,
	}
	if a.options.Force {
		target.Force = a.backupSuffix()
	}
	return target
}

func (a *applier) backupSuffix() string { return ".host-" + a.pending.shortID() }

// writeFiles carries out a plan, and returns the changes that are still pending, even after an error.
func (a *applier) writeFiles(plan *transfer.Plan) (transfer.Changes, error) {
	err := plan.Apply(a.record.storage.changesDataFile())
	if fsutil.IsDiskFull(err) {
		err = hint.With(fmt.Errorf("the checkout's disk is full: %w", err), "free some space in "+a.record.Checkout)
	}
	if err != nil {
		return plan.Remaining(), err
	}
	a.result.Files = plan.Count()
	return plan.Held, nil
}

// updateLedger adds the files that a plan created to the ledger, and drops the files that no longer exist.
func (a *applier) updateLedger(ledger transfer.Manifest, plan *transfer.Plan) error {
	if !plan.Deliver(ledger) {
		return nil
	}
	maps.DeleteFunc(ledger, func(name string, _ *transfer.Sent) bool { return !fsutil.Exists(a.record.hostPath(name)) })
	return ledger.Save(a.options.LedgerFile)
}
