package gitsync

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// stagedImporter checks the index entries that the sandbox changed, and removes from changes.staged those that must not
// reach the host's index. It can keep staged changes as a pending ref.
type stagedImporter struct {
	repo     *Repo
	changes  *changes
	objects  *objectImporter
	reviewer *reviewer
	refs     *refWriter
	report   *report
	builder  indexBuilder
	// heldBack is nil unless holdBackForReview has left something out.
	heldBack *heldBackChanges
}

// heldBackChanges records that some staged entries need the user's review.
type heldBackChanges struct {
	reason string
	// all holds everything that was staged, including the entries that were left out.
	all gitdir.Index
}

func (im *importer) newStagedImporter() *stagedImporter {
	return &stagedImporter{
		repo:     im.repo,
		changes:  im.changes,
		objects:  im.objects,
		reviewer: im.reviewer,
		refs:     im.refs,
		report:   im.report,
		builder:  indexBuilder{repo: im.repo, neutral: im.neutral},
	}
}

// headCommit returns the sandbox's HEAD, or "" if that is not an existing commit.
func (s *stagedImporter) headCommit() string {
	if head := s.changes.sandbox.Head.Commit; s.objects.types.isCommit(head) {
		return head
	}
	return ""
}

// validate leaves out the entries that add a nested repository. It returns an error if the others cannot be used.
func (s *stagedImporter) validate() error {
	if s.changes.indexErr != nil {
		return s.changes.indexErr
	}
	for _, name := range sortedKeys(s.changes.staged) {
		isNewGitlink := s.changes.staged[name].IsGitlink() && !s.reviewer.isHostSubmodule(name)
		if isNewGitlink && s.repo.existsInWorkTree(filepath.Join(name, ".git")) {
			delete(s.changes.staged, name)
			s.report.notef("the nested repository %q was not staged, "+
				"because git on the host would use its configuration; review that configuration first", name)
		}
	}
	isPartialClone := s.repo.config.IsPartialClone()
	for _, oid := range s.changes.stagedBlobs() {
		mayBeOnRemote := isPartialClone && !s.objects.types.exists(oid)
		if s.objects.types[oid] != "blob" && !mayBeOnRemote {
			return errors.New("the index refers to a missing object")
		}
	}
	return nil
}

// holdBackForReview applies the rules for commits to the staged entries. It replaces an entry that breaks one with what
// the sandbox's HEAD has at that path, so that the other entries can still be imported.
func (s *stagedImporter) holdBackForReview(ctx context.Context) error {
	staged := s.changes.staged
	objections := s.reviewer.reviewStaged(s.changes.baseIndex, staged)
	if len(objections) == 0 {
		return nil
	}
	committed, err := s.readHeadTree(ctx)
	if err != nil {
		return err
	}
	all := maps.Clone(staged)
	for _, name := range sortedKeys(objections) {
		objection := objections[name]
		if objection.addsWithheldFile && committed[name] != nil {
			// HEAD has the file too, as after a switch to an old commit, so HEAD itself cannot be imported.
			s.reviewer.addObjection(s.headCommit(), objection)
			continue
		}
		if staged[name].Equal(committed[name]) {
			continue
		}
		if s.changes.baseIndex[name].Equal(committed[name]) {
			delete(staged, name)
		} else {
			staged[name] = committed[name]
		}
		if s.heldBack == nil || objection.addsWithheldFile {
			s.heldBack = &heldBackChanges{reason: objection.reason, all: all}
		}
	}
	return nil
}

func (s *stagedImporter) readHeadTree(ctx context.Context) (gitdir.Index, error) {
	if s.headCommit() == "" {
		return nil, nil
	}
	return s.builder.neutral.readTree(ctx, s.headCommit())
}

// saveHeldBack keeps everything that was staged as a pending ref, including the entries that were held back.
func (s *stagedImporter) saveHeldBack(ctx context.Context) error {
	pendingBefore := len(s.report.outcome.PendingRefs)
	err := s.savePending(ctx, s.heldBack.all, s.heldBack.reason)
	if len(s.report.outcome.PendingRefs) == pendingBefore {
		// There may have been no content to keep, as with `git add --intent-to-add`.
		s.report.notef("a path was not staged on the host: %s", s.heldBack.reason)
	}
	return err
}

// savePending commits staged changes on top of the sandbox's HEAD, and keeps that commit as a pending ref. It does
// nothing if the commit would be empty.
func (s *stagedImporter) savePending(ctx context.Context, staged gitdir.Index, reason string) error {
	// A tree cannot hold a conflict.
	staged = maps.Clone(staged)
	maps.DeleteFunc(staged, func(_ string, entry *gitdir.Stages) bool { return entry.IsConflict() })
	commit, err := s.builder.buildCommit(ctx, s.headCommit(), staged, "Staged in the sandbox "+s.refs.label)
	if err != nil || commit == "" {
		return err
	}
	if err := s.objects.copyToHost(ctx, []string{commit}); err != nil {
		return err
	}
	command := commandSandboxMerge
	if slices.ContainsFunc(sortedKeys(staged), s.reviewer.coversWithheldFile) {
		// A merge would track the user's own file, or overwrite it.
		command = commandShow
	}
	s.refs.savePending(ctx, pendingStagedName, commit, reason, command)
	return nil
}
