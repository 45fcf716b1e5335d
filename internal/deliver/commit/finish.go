package commit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Result is what became of the branch, also after an error.
type Result struct {
	// Tip is empty if the run leaves no branch.
	Tip     string
	LeftOut LeftOut
	// Stripped holds the paths that were taken out of the command's own commits.
	Stripped LeftOut
	// Abandoned is the ref or commit where the command ended, if that does not follow from the branch.
	Abandoned string
}

// Commit commits what the run has changed. Once the files have been read, it
// calls verify, which can refuse them.
func (b *Branch) Commit(ctx context.Context, message string, verify func() error) (Result, error) {
	var result Result
	if err := b.refreshGit(ctx); err != nil {
		return result, err
	}
	err := b.commitChanges(ctx, message, verify, &result)
	if err != nil {
		kept, closeErr := b.Close(ctx)
		return kept, errors.Join(err, closeErr)
	}
	result.Tip, err = b.conclude(ctx)
	return result, err
}

// Close is for a run whose remaining changes stay uncommitted. The command's own commits stay on the branch.
func (b *Branch) Close(ctx context.Context) (Result, error) {
	var result Result
	if err := b.refreshGit(ctx); err != nil {
		return result, err
	}
	err := b.cleanOwnCommits(ctx, &result)
	tip, tipErr := b.conclude(ctx)
	result.Tip = tip
	return result, errors.Join(err, tipErr)
}

// conclude returns the branch's tip, unless it is taken back.
func (b *Branch) conclude(ctx context.Context) (string, error) {
	b.repo.removeScratch(ctx)
	if b.takeBackIfEmpty(ctx) {
		return "", nil
	}
	return b.repo.resolve(ctx, b.ref())
}

func (b *Branch) newSelector(ctx context.Context, untracked []string) (*selector, error) {
	dirs, err := b.repo.findGitDirs(ctx, untracked)
	if err != nil {
		return nil, err
	}
	remotes, err := b.repo.run(ctx, "rev-parse", "--remotes") // the command may have fetched
	if err != nil {
		return nil, err
	}
	forceAdded, err := b.repo.listForceAdded(ctx, b.before.takenAt)
	if err != nil {
		return nil, err
	}
	history := slices.Concat(b.before.tips, strings.Fields(remotes), strings.Fields(b.start))
	slices.Sort(history)
	return &selector{
		repo: b.repo, Options: b.options, before: b.before, gitDirs: dirs, history: slices.Compact(history),
		forceAdded: forceAdded, filtered: map[string]bool{}, verdicts: map[version]verdict{},
	}, nil
}

func (b *Branch) commitChanges(ctx context.Context, message string, verify func() error, result *Result) error {
	conflicted, err := b.repo.hasConflicts(ctx)
	if err != nil {
		return err
	}
	if conflicted {
		return errors.New("it has conflicts that are not resolved")
	}
	if result.Abandoned, err = b.rejoin(ctx); err != nil {
		return err
	}
	untracked, err := b.repo.listUntracked(ctx)
	if err != nil {
		return err
	}
	s, err := b.newSelector(ctx, untracked)
	if err != nil {
		return err
	}
	chosen, err := s.selectFromWorkTree(ctx, untracked)
	if err != nil {
		return err
	}
	if err := verify(); err != nil {
		return err
	}
	result.LeftOut = chosen.leftOut
	if err := b.repo.resetIndex(ctx, chosen.index, func(string) bool { return true }); err != nil {
		return err
	}
	tip, err := b.rewriteBranch(ctx, s, result)
	if err != nil {
		return err
	}
	if err := b.commitIfChanged(ctx, tip, chosen.commit, message); err != nil {
		return err
	}
	b.noteDirtySubmodules(ctx, result.LeftOut)
	return nil
}

func (b *Branch) commitIfChanged(ctx context.Context, tip string, content changes, message string) error {
	committed, err := b.repo.readCommit(ctx, tip)
	if err != nil {
		return err
	}
	merging, err := b.repo.resolve(ctx, "MERGE_HEAD")
	if err != nil || (merging == "" && maps.Equal(committed, content)) {
		return err
	}
	tree, err := b.repo.writeTree(ctx, content)
	if err != nil {
		return err
	}
	return b.repo.commitTree(ctx, tree, message)
}

// rewriteBranch returns the branch's tip afterwards.
func (b *Branch) rewriteBranch(ctx context.Context, s *selector, result *Result) (string, error) {
	old, err := b.repo.resolve(ctx, b.ref())
	if err != nil {
		return "", err
	}
	tip, stripped, err := s.rewriteHistory(ctx, old)
	if err != nil || tip == old {
		return tip, err
	}
	result.Stripped = stripped
	args := []string{"update-ref", "-m", "parallel-cc: keep only the run's own changes", b.ref(), tip, old}
	if tip == "" {
		args = []string{"update-ref", "-d", b.ref(), old}
	}
	if _, err := b.repo.run(ctx, args...); err != nil {
		return "", err
	}
	if len(stripped.Paths(Secret, Filtered)) > 0 {
		b.forgetReplacedCommits(ctx)
	}
	return tip, nil
}

// forgetReplacedCommits keeps a secret in them from reaching the host's objects,
// where later sandboxes could read it. Nothing pushes them, so failures are ignored.
func (b *Branch) forgetReplacedCommits(ctx context.Context) {
	_, _ = b.repo.run(ctx, "reflog", "expire", "--expire=never", "--expire-unreachable=now", "HEAD")
	_, _ = b.repo.run(ctx, "update-ref", "-d", "ORIG_HEAD")
}

// cleanOwnCommits rewrites the command's commits if it must, and then puts back
// in the index what the user had there.
func (b *Branch) cleanOwnCommits(ctx context.Context, result *Result) error {
	old, err := b.repo.resolve(ctx, b.ref())
	if err != nil || old == b.start {
		return err
	}
	s, err := b.newSelector(ctx, nil)
	if err != nil {
		return err
	}
	if _, err := b.rewriteBranch(ctx, s, result); err != nil {
		return err
	}
	if len(result.Stripped) == 0 || !b.IsCurrent(ctx) {
		return nil
	}
	content, err := b.repo.readCommit(ctx, old)
	if err != nil {
		return err
	}
	chosen, err := s.selectFrom(ctx, content)
	if err != nil {
		return err
	}
	return b.repo.resetIndex(ctx, chosen.index, func(path string) bool { return result.Stripped[path] != 0 })
}

// noteDirtySubmodules only informs, so a failure is ignored.
func (b *Branch) noteDirtySubmodules(ctx context.Context, leftOut LeftOut) {
	if !b.options.HasSubmodules {
		return
	}
	fields, _ := b.repo.list(ctx, "diff-files", "--raw", "-z", "--ignore-submodules=none")
	for record := range slices.Chunk(fields, 2) {
		if len(record) == 2 && strings.HasPrefix(record[0], ":160000") && leftOut[record[1]] == 0 {
			leftOut[record[1]] = InSubmodule
		}
	}
}
