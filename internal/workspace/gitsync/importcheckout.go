package gitsync

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// checkoutImporter imports HEAD and the index, and decides whether the branch that is checked out may move. These three
// follow the sandbox together or not at all: if the branch moved without the index, the user's next commit would undo
// the sandbox's.
type checkoutImporter struct {
	repo     *Repo
	changes  *changes
	host     *hostState
	types    objectTypes
	reviewer *reviewer
	refs     *refWriter
	report   *report
	staged   *stagedImporter

	// obstacle is the reason why the checkout stays as it is, or "".
	obstacle string
	// lock is the lock on the host's index, while it is held.
	lock *indexLock
	// reflogEnd is where the reflog of the host's HEAD ended before the import added to it.
	reflogEnd int64
}

func (im *importer) newCheckoutImporter() *checkoutImporter {
	return &checkoutImporter{
		repo:     im.repo,
		changes:  im.changes,
		host:     im.host,
		types:    im.objects.types,
		reviewer: im.reviewer,
		refs:     im.refs,
		report:   im.report,
		staged:   im.newStagedImporter(),
	}
}

func (c *checkoutImporter) followsSandbox() bool { return c.obstacle == "" }

// unlock releases the index, unless it has been replaced or was never locked.
func (c *checkoutImporter) unlock() {
	if c.lock != nil {
		c.lock.release()
		c.lock = nil
	}
}

// plan decides whether the checkout follows the sandbox, before any ref moves. If it does, the host's index is left
// locked, with the new index written into the lock file. The caller must call unlock in any case.
func (c *checkoutImporter) plan(ctx context.Context) error {
	if err := c.staged.validate(); err != nil {
		c.changes.staged = nil
		c.obstacle = err.Error()
		c.report.notef("the changes staged in the sandbox were not staged on the host: %v", err)
		return nil
	}
	if err := c.staged.holdBackForReview(ctx); err != nil {
		return err
	}
	if !c.followsSandbox() {
		return nil
	}

	lock, err := lockIndex(ctx, c.repo.Index().path(), shortLabel(c.refs.label))
	if errors.Is(err, fs.ErrExist) {
		c.obstacle = "another git process has locked the index on the host"
		return nil
	}
	if err != nil {
		return err
	}
	c.lock = lock
	// No other git can commit while the lock is held, so what is read now stays true.
	if err := c.reloadHost(ctx); err != nil {
		return err
	}
	c.obstacle, err = c.findObstacle()
	if err != nil {
		return err
	}
	if c.followsSandbox() && len(c.changes.staged) > 0 {
		if err := c.writeNewIndex(ctx); err != nil {
			return err
		}
	}
	c.reflogEnd = c.repo.headReflog().end(ctx)
	return nil
}

// reloadHost updates the host's state in place, because all parts of the import share it.
func (c *checkoutImporter) reloadHost(ctx context.Context) error {
	current, err := c.repo.readHostState(ctx)
	if err != nil {
		return err
	}
	*c.host = *current
	return c.repo.Index().load(ctx)
}

func (c *checkoutImporter) writeNewIndex(ctx context.Context) error {
	index, err := c.staged.builder.buildHostIndex(ctx, c.changes.staged)
	if err != nil {
		return err
	}
	return c.lock.write(index)
}

// findObstacle returns the reason why the checkout must not follow the sandbox, or "".
func (c *checkoutImporter) findObstacle() (string, error) {
	head := c.changes.sandbox.Head
	operation := gitdir.UnfinishedOperation(c.repo.GitDir)
	switch {
	case c.changes.sandbox.Damaged, head.Commit != "" && !c.types.isCommit(head.Commit):
		return reasonDamaged, nil
	case c.reviewer.objectionTo(head.Commit) != "":
		return c.reviewer.objectionTo(head.Commit), nil
	case operation != "" && !c.changes.staysWithinOperation():
		return operation + " is in progress on the host", nil
	case gitdir.IsBisecting(c.repo.GitDir) && head != c.changes.base.Head:
		// The bisect's next step would leave the new commits on no ref.
		return "a bisect is in progress on the host", nil
	case c.hostHeadMoved():
		return "HEAD moved on the host during the run", nil
	}
	return c.findStagingConflict()
}

// hostHeadMoved reports whether the user has moved HEAD. The places where an interrupted import may have left it do not
// count: at the sandbox's HEAD, or still on the original branch after that has moved.
func (c *checkoutImporter) hostHeadMoved() bool {
	base := c.changes.base.Head
	if c.host.Head == base || c.host.Head == c.changes.sandbox.Head {
		return false
	}
	movedWithBranch := gitdir.Head{Branch: base.Branch, Commit: c.changes.sandbox.Refs[base.Branch]}
	return base.Branch == "" || c.host.Head != movedWithBranch
}

// findStagingConflict returns an obstacle if the host and the sandbox have staged different changes to the same path.
func (c *checkoutImporter) findStagingConflict() (string, error) {
	if len(c.changes.staged) == 0 {
		return "", nil
	}
	hostIndex, err := gitdir.ParseIndex(c.repo.index.data, c.repo.HashSize)
	if err != nil {
		return "", err
	}
	for path, entry := range c.changes.staged {
		if !hostIndex[path].Equal(c.changes.baseIndex[path]) && !hostIndex[path].Equal(entry) {
			return hint.ShellQuote(path) + " was staged on the host during the run", nil
		}
	}
	return "", nil
}

// apply carries out the plan after the refs have been imported. What it cannot import becomes a pending ref.
func (c *checkoutImporter) apply(ctx context.Context) {
	target := c.changes.sandbox.Head
	if c.followsSandbox() && !c.canSwitchTo(target) {
		branch := gitdir.ShortName(target.Branch)
		if target.Branch == c.host.Head.Branch || target.Commit == "" {
			c.obstacle = branch + " could not be updated"
		} else {
			c.report.notef("HEAD is detached at the sandbox's commit, "+
				"because %s has moved or is checked out elsewhere", branch)
			target.Branch = ""
		}
	}
	if c.followsSandbox() {
		c.report.addError(c.follow(ctx, target))
	} else {
		c.reportUnfollowedHead(ctx)
	}

	switch {
	case c.staged.heldBack != nil:
		c.report.addError(c.staged.saveHeldBack(ctx))
	case !c.followsSandbox() && len(c.changes.staged) > 0:
		c.report.addError(c.staged.savePending(ctx, c.changes.staged, c.obstacle))
	}
}

// canSwitchTo reports whether the target's branch, if it has one, was imported and is free to be checked out.
func (c *checkoutImporter) canSwitchTo(target gitdir.Head) bool {
	if target.Branch == "" {
		return true
	}
	return c.host.Refs[target.Branch] == target.Commit && c.host.checkedOutIn[target.Branch] == ""
}

// reportUnfollowedHead tells the user where the sandbox's HEAD was. A detached one becomes a pending ref, because no
// branch keeps its commits.
func (c *checkoutImporter) reportUnfollowedHead(ctx context.Context) {
	head := c.changes.sandbox.Head
	if head == c.changes.base.Head || c.changes.sandbox.Damaged {
		return
	}
	if head.Branch == "" && c.types.isCommit(head.Commit) {
		c.refs.savePending(ctx, "HEAD", head.Commit, c.obstacle, commandSandboxMerge)
		return
	}
	if head.Branch == c.host.Head.Branch {
		return
	}
	branch := gitdir.ShortName(head.Branch)
	switch {
	case head.Branch != c.changes.base.Head.Branch:
		c.report.notef("the sandbox switched to %s, but the checkout was not switched: %s", branch, c.obstacle)
	case c.host.Refs[head.Branch] == head.Commit:
		c.report.notef("the sandbox's commits are on %s, "+
			"and its files also show as uncommitted changes in the checkout: %s", branch, c.obstacle)
	}
}

// follow moves HEAD and replaces the index. Once HEAD has moved, the index must be replaced despite any other error.
func (c *checkoutImporter) follow(ctx context.Context, target gitdir.Head) error {
	if err := c.moveHead(ctx, target); err != nil {
		return err
	}
	errs := []error{c.importMergeFiles(ctx), c.importReflog(ctx)}
	if len(c.changes.staged) > 0 {
		errs = append(errs, c.lock.commit())
		c.lock = nil
	}
	return errors.Join(errs...)
}

func (c *checkoutImporter) moveHead(ctx context.Context, target gitdir.Head) error {
	// `git switch -` depends on this message if the sandbox's reflog entries cannot be imported.
	message := cmp.Or(c.changes.addedReflog().LastSwitch(), c.refs.reflogMessage())
	switch {
	case target.Branch == "" && target != c.host.Head:
		return c.refs.updateWithMessage(ctx, message, "update HEAD "+target.Commit)
	case target.Branch != c.host.Head.Branch:
		_, err := c.repo.gitWithCommitter().Run(ctx, "symbolic-ref", "-m", message, "HEAD", target.Branch)
		return err
	}
	return nil
}

// importReflog replaces the entries that the import added to HEAD's reflog with the sandbox's own. That keeps the
// commits that the sandbox abandoned within the user's reach.
func (c *checkoutImporter) importReflog(ctx context.Context) error {
	entries := c.changes.addedReflog()
	if len(entries) == 0 || entries.Tip() != c.changes.sandbox.Head.Commit {
		return nil
	}
	if start := c.changes.base.Head.Commit; start != "" && entries[0].From != start {
		// These entries would hide where HEAD was before the run.
		return nil
	}
	isKnown := func(oid string) bool { return gitdir.IsNullOID(oid) || c.types.isCommit(oid) }
	for _, entry := range entries {
		if !isKnown(entry.From) || !isKnown(entry.To) {
			return nil
		}
	}
	return c.repo.headReflog().replaceFrom(ctx, c.reflogEnd, entries)
}

// importMergeFiles imports the state of a merge or cherry-pick that stopped at a conflict, or removes it if that has
// ended. It skips a file that the host has changed meanwhile.
func (c *checkoutImporter) importMergeFiles(ctx context.Context) error {
	mergeFiles := hostMergeFiles{repo: c.repo}
	var errs []error
	for _, name := range gitdir.MergeFileNames() {
		before, existed := c.changes.base.MergeFiles[name]
		after, exists := c.changes.sandbox.MergeFiles[name]
		isUnchanged := after == before && exists == existed
		if isUnchanged || c.host.MergeFiles[name] != before {
			continue
		}
		switch {
		case !exists:
			errs = append(errs, mergeFiles.remove(ctx, name))
		case !gitdir.HoldsCommits(name), c.areAcceptedCommits(strings.Fields(after)):
			errs = append(errs, mergeFiles.write(ctx, name, after))
		}
	}
	return errors.Join(errs...)
}

func (c *checkoutImporter) areAcceptedCommits(oids []string) bool {
	for _, oid := range oids {
		if !c.types.isCommit(oid) || c.reviewer.objectionTo(oid) != "" {
			return false
		}
	}
	return true
}
