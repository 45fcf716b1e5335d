package commit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
)

// selector decides which changes may go on the branch. The same rules hold for
// our commit and for the command's own, since `git add -A` takes everything.
type selector struct {
	repo
	Options
	before  baseline
	gitDirs gitDirs
	// history holds the tips of the commits that the run did not make.
	history []string
	// filtered says of each path seen so far whether it needs a filter of the host's.
	filtered map[string]bool
	// forceAdded holds the ignored files that the run wrote, and then added on purpose.
	forceAdded map[string]bool
	// verdicts saves asking git again about a file that is the same in many commits.
	verdicts map[version]verdict
}

type version struct {
	path  string
	entry entry
}

// verdict is what becomes of one changed path.
type verdict struct {
	// commit is its entry on the branch, and index its entry in the index afterwards.
	commit, index entry
	// reason is set if something is left out.
	reason Reason
}

// selection is what becomes of a tree.
type selection struct {
	commit, index changes
	leftOut       LeftOut
}

// selectFromWorkTree stores the content of no untracked file that is sure to be left out.
func (s *selector) selectFromWorkTree(ctx context.Context, untracked []string) (selection, error) {
	staged, err := s.readIndex(ctx)
	if err != nil {
		return selection{}, err
	}
	unread := LeftOut{}
	var stored, hashOnly []string
	for _, path := range untracked {
		wasRemovedFromIndex := staged[path].base.exists()
		switch {
		case isNestedRepo(path):
			unread[path] = Repository
		case s.IsSecret(path) && s.before.isNew(path) && !wasRemovedFromIndex:
			hashOnly = append(hashOnly, path) // it may be a tracked file that was moved
		case s.IsSecret(path):
			unread[path] = Secret
		case s.before.wasIgnored(path):
			unread[path] = Ignored
		case s.staysUncommitted(path) && s.before.hadUntrackedContent(path):
			hashOnly = append(hashOnly, path)
		default:
			stored = append(stored, path)
		}
	}
	tree, err := s.readWorkTree(ctx, stored, hashOnly)
	if err != nil {
		return selection{}, err
	}
	chosen, err := s.selectFrom(ctx, tree)
	if err != nil {
		return selection{}, err
	}
	maps.Copy(chosen.leftOut, unread)
	return chosen, nil
}

func (s *selector) selectFrom(ctx context.Context, tree changes) (selection, error) {
	if err := s.findFiltered(ctx, tree.paths()); err != nil {
		return selection{}, err
	}
	chosen := selection{commit: changes{}, index: changes{}, leftOut: LeftOut{}}
	for path, staged := range s.before.staged {
		if s.staysUncommitted(path) {
			chosen.index[path] = staged
		}
	}
	moved, deleted := s.movedContent(tree), deletedContent(tree)
	for path, c := range tree {
		v, err := s.cachedVerdict(ctx, path, c)
		if err != nil {
			return selection{}, err
		}
		if v.reason == Secret && s.before.isNew(path) && deleted[c.now.oid] { // git has that content already
			v = verdict{commit: c.now, index: c.now}
		}
		if v.reason == 0 && !c.base.exists() && moved[c.now.oid] {
			v = s.leaveOut(path, c, Overlapping)
		}
		chosen.commit.set(path, change{base: c.base, now: v.commit})
		chosen.index.set(path, change{base: c.base, now: v.index})
		if v.reason != 0 {
			chosen.leftOut[path] = v.reason
		}
	}
	return chosen, nil
}

// staysUncommitted reports whether the user had changes to a path that are to remain theirs.
func (s *selector) staysUncommitted(path string) bool {
	return s.before.wasUncommitted(path) && (!s.IncludeUncommitted || s.IsSecret(path) || s.filtered[path])
}

// movedContent returns the ids of the user's uncommitted files that are no longer in their places.
func (s *selector) movedContent(tree changes) map[string]bool {
	moved := map[string]bool{}
	for path, was := range s.before.files {
		now, isChanged := tree[path]
		isGone := !now.now.exists() && (isChanged || !was.base.exists())
		if isGone && was.now.exists() && !gitsync.IsEmptyBlob(was.now.oid) && s.staysUncommitted(path) {
			moved[was.now.oid] = true
		}
	}
	return moved
}

// deletedContent returns the ids of the committed files that a tree no longer has in their places.
func deletedContent(tree changes) map[string]bool {
	deleted := map[string]bool{}
	for _, c := range tree {
		if c.base.exists() && !c.now.exists() {
			deleted[c.base.oid] = true
		}
	}
	return deleted
}

// isNew reports whether the user had no file of their own at a path.
func (b baseline) isNew(path string) bool { return !b.wasUncommitted(path) && !b.wasIgnored(path) }

func (s *selector) cachedVerdict(ctx context.Context, path string, c change) (verdict, error) {
	key := version{path: path, entry: c.now}
	if v, known := s.verdicts[key]; known {
		return v, nil
	}
	v, err := s.judge(ctx, path, c)
	if err != nil {
		return v, err
	}
	s.verdicts[key] = v
	return v, nil
}

func (s *selector) judge(ctx context.Context, path string, c change) (verdict, error) {
	whole := verdict{commit: c.now, index: c.now}
	if s.SecretBlobs[c.now.oid] {
		return s.leaveOut(path, c, Secret), nil
	}
	reason := s.objection(path, c)
	isUsers := s.staysUncommitted(path)
	if reason == 0 && !isUsers {
		return whole, nil
	}
	onDisk, staged := s.before.versions(path, c.base)
	isUntouched := isUsers && (c.now == onDisk || c.now == staged)
	if !isUntouched || s.IncludeUncommitted {
		// What a merge, a pick or a rebase has brought is in git already.
		committed, err := s.isCommitted(ctx, path, c.now)
		if err != nil || committed {
			return whole, err
		}
	}
	switch {
	case isUntouched && (reason == 0 || reason == Filtered):
		return s.leaveOut(path, c, s.reasonForUsers(path)), nil
	case reason != 0:
		return s.leaveOut(path, c, reason), nil
	}
	return s.separate(ctx, path, c)
}

func (s *selector) reasonForUsers(path string) Reason {
	if s.IsSecret(path) {
		return Secret
	}
	if s.filtered[path] {
		return UncommittedFiltered
	}
	return Uncommitted
}

// objection returns why no new content of a path may be committed, or 0.
func (s *selector) objection(path string, c change) Reason {
	switch {
	case !c.now.exists():
		return 0
	case !c.base.exists() && s.IsSecret(path):
		return Secret
	case !c.base.exists() && s.before.wasIgnored(path) && !s.forceAdded[path]:
		return Ignored
	case s.gitDirs.holds(path):
		return Repository
	case s.filtered[path] && c.now.isRegular() && c.now.oid != c.base.oid:
		return Filtered
	}
	return 0
}

func (s *selector) leaveOut(path string, c change, reason Reason) verdict {
	_, staged := s.before.versions(path, c.base)
	return verdict{commit: c.base, index: staged, reason: reason}
}

// separate takes the run's part of a file that the user had changed too.
func (s *selector) separate(ctx context.Context, path string, c change) (verdict, error) {
	onDisk, staged := s.before.versions(path, c.base)
	v := verdict{commit: c.now, index: c.now}
	wasEmpty := !onDisk.exists() || gitsync.IsEmptyBlob(onDisk.oid)
	if wasEmpty || !c.now.exists() { // nothing of the user's is in it
		hasStagedContent := staged != c.base && staged.exists() && !gitsync.IsEmptyBlob(staged.oid)
		if hasStagedContent { // of which the index may have the only copy
			v.index = staged
		}
		return v, nil
	}
	var commitErr, indexErr error
	v.commit, commitErr = s.transplant(ctx, onDisk, c.now, c.base)
	v.index, indexErr = s.transplant(ctx, onDisk, c.now, staged)
	err := errors.Join(commitErr, indexErr)
	if errors.Is(err, errOverlap) {
		return s.leaveOut(path, c, Overlapping), nil
	}
	if v.commit != c.now {
		v.reason = s.reasonForUsers(path)
	}
	return v, err
}

// isCommitted reports whether a path has had this content in a commit that the run did not make.
func (s *selector) isCommitted(ctx context.Context, path string, e entry) (bool, error) {
	if !e.exists() || len(s.history) == 0 {
		return false, nil
	}
	found, err := s.feed(ctx, revisions("", s.history),
		"log", "--stdin", "--full-history", "--max-count=1", "--format=%H", "--no-show-signature", "--no-renames", "--find-object="+e.oid, "--", path)
	return found != "", err
}

// findFiltered asks both gits. The host's has attributes that the command cannot
// have removed, and the sandbox's has those that it added.
func (s *selector) findFiltered(ctx context.Context, paths []string) error {
	paths = slices.DeleteFunc(slices.Concat(paths, slices.Collect(maps.Keys(s.before.staged))), func(path string) bool {
		_, seen := s.filtered[path]
		return seen
	})
	if len(s.Filters) == 0 || len(paths) == 0 {
		return nil
	}
	inside, err := s.output(ctx, gitsync.JoinNUL(paths), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	outside, err := s.HostAttributes(ctx, paths)
	if err != nil {
		return err
	}
	for record := range slices.Chunk(strings.Split(inside+outside, "\x00"), 3) {
		if len(record) == 3 {
			path, filter := record[0], record[2]
			s.filtered[path] = s.filtered[path] || slices.Contains(s.Filters, filter)
		}
	}
	return nil
}
