package gitsync

import (
	"context"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Import applies the sandbox's work to the host's repository. It overwrites nothing that the host has changed
// meanwhile, and can be repeated after a failure. The label names the run in pending refs and in reflogs. The caller
// must prevent concurrent imports.
func (r *Repo) Import(ctx context.Context, label string) (ImportResult, error) {
	return r.importAll(ctx, label, "")
}

// ImportEarlierWork is Import for what a sandbox did before this process started. That work must stay out of an index
// that git made for one commit, because it would be lost with that index if the commit were refused.
func (r *Repo) ImportEarlierWork(ctx context.Context, label string) (ImportResult, error) {
	if isTemporaryIndex(r.Index().path()) {
		return r.importAll(ctx, label, "git was making a commit on the host")
	}
	return r.Import(ctx, label)
}

// importAll leaves HEAD and the index as they are if obstacle, which is then the reason, is not empty.
func (r *Repo) importAll(ctx context.Context, label, obstacle string) (ImportResult, error) {
	im, err := startImport(ctx, r, label)
	if err != nil || im == nil {
		return ImportResult{}, err
	}
	im.importMessages()
	checkout := im.newCheckoutImporter()
	checkout.obstacle = obstacle
	defer checkout.unlock()
	if err := checkout.plan(ctx); err != nil {
		return im.report.outcome, err
	}

	im.newRefImporter(checkout.obstacle).importAll(ctx)
	im.importStashes(ctx)
	checkout.apply(ctx)
	im.importUpstreams(ctx)
	if count := im.changes.sparseRemovals; count > 0 {
		im.report.notef("the sandbox's change to the sparse checkout was not synced, so %d files show as deleted; "+
			"repeat that change on the host, or restore the files with `git restore`", count)
	}
	if checkout.followsSandbox() {
		im.report.outcome.Restaged = sortedKeys(im.changes.staged)
	}
	im.importUnfinishedOperation(ctx, checkout.followsSandbox())
	if im.report.err() == nil {
		im.report.addError(im.deleteRescuedRefs(ctx))
	}
	im.report.outcome.nextBaseline = im.changes.nextBaseline()
	return im.report.outcome, im.report.err()
}

// ImportBranch imports only one branch. HEAD, the index and all other refs stay as they are, and can be imported later.
// With an empty name, it only keeps the sandbox's HEAD as a pending ref, which suits a submodule that such a branch
// refers to.
func (r *Repo) ImportBranch(ctx context.Context, label, name string) (ImportResult, error) {
	im, err := startImport(ctx, r, label)
	if err != nil || im == nil {
		return ImportResult{}, err
	}
	head := im.changes.sandbox.Head.Commit
	switch {
	case name != "":
		im.newRefImporter(name+" is checked out on the host").importBranch(ctx, name)
	case head != im.changes.base.Head.Commit && im.objects.types.isCommit(head):
		im.refs.savePending(ctx, "HEAD", head, "the submodule "+r.Path+" has new commits", commandCheckout)
	}
	return im.report.outcome, im.report.err()
}

// importer holds the parts of one import. Its steps share them, and each step changes one kind of thing on the host.
type importer struct {
	repo    *Repo
	changes *changes
	// host is kept up to date as refs and stashes are imported.
	host *hostState
	// neutral can read both the host's objects and the sandbox's.
	neutral  Git
	objects  *objectImporter
	reviewer *reviewer
	refs     *refWriter
	report   *report
}

// startImport copies the sandbox's new objects to the host and reviews its commits, but changes no ref. It returns nil
// if there is nothing to import.
func startImport(ctx context.Context, repo *Repo, label string) (*importer, error) {
	changes, err := repo.Private().readChanges()
	if err != nil || changes == nil {
		return nil, err
	}
	im, err := newImporter(ctx, repo, changes, label)
	if err != nil {
		return nil, err
	}
	if err := im.objects.importAll(ctx, changes); err != nil {
		return nil, err
	}
	if err := im.reviewer.reviewTips(ctx, im.objects.types.existing(changes.tips())); err != nil {
		return nil, err
	}
	im.report.outcome.Commits = im.listNewCommits(ctx)
	im.warnOfUnsignedCommits(ctx)
	return im, nil
}

// newImporter reads the host's current state and connects the parts.
func newImporter(ctx context.Context, repo *Repo, changes *changes, label string) (*importer, error) {
	if err := repo.loadConfig(ctx); err != nil {
		return nil, err
	}
	host, err := repo.readHostState(ctx)
	if err != nil {
		return nil, err
	}
	if err := repo.Index().load(ctx); err != nil {
		return nil, err
	}
	neutral, err := repo.resetNeutral()
	if err != nil {
		return nil, err
	}
	im := &importer{repo: repo, changes: changes, host: host, neutral: neutral}
	im.report = &report{repoPath: repo.Path}
	im.objects = &objectImporter{repo: repo, host: host, neutral: neutral, packs: newPackInstaller(repo, label)}
	im.reviewer = newReviewer(repo, host, neutral, changes.base.Head.Commit)
	im.refs = &refWriter{repo: repo, label: label, reviewer: im.reviewer, report: im.report}
	return im, nil
}

// listNewCommits returns the sandbox's commits on branches and on HEAD. The list is only for the user's information, so
// it is limited in length, and an error is ignored.
func (im *importer) listNewCommits(ctx context.Context) []Commit {
	var tips []string
	if head := im.changes.sandbox.Head.Commit; head != im.changes.base.Head.Commit {
		tips = append(tips, head)
	}
	for _, change := range im.changes.refs() {
		if gitdir.IsBranch(change.name) {
			tips = append(tips, change.to)
		}
	}
	tips = slices.DeleteFunc(tips, func(oid string) bool { return !im.objects.types.isCommit(oid) })
	if len(tips) == 0 {
		return nil
	}

	revisions := slices.Concat(tips, excludeRevisions(im.changes.base.Refs, im.changes.base.Head.Commit))
	listing, _ := im.neutral.RunWithInput(ctx, joinLines(revisions),
		"log", "-z", "--format=%H %<(200,trunc)%s", "--max-count=1000", "--ignore-missing", "--stdin")
	var commits []Commit
	for _, line := range SplitNUL(listing) {
		oid, subject, _ := strings.Cut(line, " ")
		commits = append(commits, Commit{ID: oid, Subject: strings.TrimSpace(subject)})
	}
	return commits
}

// importUpstreams gives each new branch the upstream that it had in the sandbox. No other setting is imported.
func (im *importer) importUpstreams(ctx context.Context) {
	branches := im.newBranchesWithoutUpstream()
	if len(branches) == 0 {
		return
	}
	// If the sandbox's configuration is damaged, the branches only lack their upstreams.
	config, _ := parseConfig(ctx, im.neutral, gitdir.ReadFile(im.repo.PrivateDir(), "config"))
	for _, branch := range branches {
		remote := config.Get("branch." + branch + ".remote")
		remoteRef := config.Get("branch." + branch + ".merge")
		isKnownRemote := remote == "." || im.repo.config.Get("remote."+remote+".url") != ""
		if isKnownRemote && gitdir.IsRefName(remoteRef) {
			im.repo.setUpstream(ctx, branch, remote, remoteRef)
		}
	}
}

func (im *importer) newBranchesWithoutUpstream() []string {
	var branches []string
	for _, change := range im.changes.refs() {
		branch, isBranch := strings.CutPrefix(change.name, gitdir.BranchPrefix)
		wasCreated := change.from == "" && im.host.Refs[change.name] == change.to
		if isBranch && wasCreated && im.repo.config.Get("branch."+branch+".merge") == "" {
			branches = append(branches, branch)
		}
	}
	return branches
}

// importUnfinishedOperation saves a rebase, am or series of cherry-picks for the next sandbox, or discards the saved
// one if it has ended. It can do either only if the host's HEAD has followed the sandbox's.
func (im *importer) importUnfinishedOperation(ctx context.Context, headFollowed bool) {
	base := im.changes.base
	sandbox := im.changes.sandbox
	if base.Head == sandbox.Head && maps.Equal(base.SequencerFiles, sandbox.SequencerFiles) {
		return
	}
	if sandbox.HasCopiedOperation() {
		return // The host's git has the original.
	}
	paused := pausedOperation{dir: im.repo.PausedDir}
	if headFollowed {
		im.report.addError(paused.discard())
	}
	operation := gitdir.UnfinishedOperation(im.repo.PrivateDir())
	if operation == "" {
		return
	}
	if headFollowed {
		im.report.addError(paused.save(sandbox))
		im.report.notef("%s is unfinished, and only git in a sandbox can see it; "+
			"continue or abort it in a sandbox before you commit or switch branches on the host", operation)
	}
	if stash := sandbox.Autostash(); im.objects.types.isCommit(stash) {
		const reason = "an unfinished git operation stashed some changes (autostash)"
		im.refs.savePending(ctx, "autostash", stash, reason, commandApplyStash)
	}
}
