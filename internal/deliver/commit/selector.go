package commit

import (
	"context"
	"maps"
	"slices"
)

// selector applies the rules to whole trees. It serves the run's commit and the command's commits, because
// `git add -A` in the sandbox stages the user's files too.
type selector struct {
	repo  repo
	rules *rules
	// decisions caches the rules' decisions, so that git is asked only once about a file that many commits share.
	decisions map[fileVersion]decision
}

// fileVersion identifies one content of one path.
type fileVersion struct {
	path  string
	entry entry
}

// selection says what happens to a tree.
type selection struct {
	// commit is the tree that goes on the branch.
	commit changes
	// index is the tree that the index has after the run.
	index   changes
	leftOut LeftOut
}

func newSelector(rules *rules) *selector {
	return &selector{repo: rules.repo, rules: rules, decisions: map[fileVersion]decision{}}
}

// selectFromWorkTree makes a selection from the files on disk.
func (s *selector) selectFromWorkTree(ctx context.Context, untracked []string) (selection, error) {
	staged, err := s.repo.readIndex(ctx)
	if err != nil {
		return selection{}, err
	}
	files := s.classifyUntracked(untracked, staged)
	tree, err := s.repo.readWorkTree(ctx, files.toStore, files.hashOnly)
	if err != nil {
		return selection{}, err
	}
	selected, err := s.selectFrom(ctx, tree)
	if err != nil {
		return selection{}, err
	}
	maps.Copy(selected.leftOut, files.unread)
	return selected, nil
}

// untrackedFiles groups untracked files by how git may read them.
type untrackedFiles struct {
	// toStore may be committed, so their content is stored in the repository.
	toStore []string
	// hashOnly are decided by their object ids, and their content is not stored.
	hashOnly []string
	// unread are left out whatever their content is.
	unread LeftOut
}

// classifyUntracked groups the untracked files, so that no content that is certain to be left out enters git's objects.
func (s *selector) classifyUntracked(untracked []string, staged changes) untrackedFiles {
	before := s.rules.baseline
	isSecret := s.rules.options.IsSecret
	files := untrackedFiles{unread: LeftOut{}}
	for _, path := range untracked {
		wasRemovedFromIndex := staged[path].base.exists()
		switch {
		case isNestedRepo(path):
			files.unread[path] = Repository
		case isSecret(path) && before.hadNoUserFile(path) && !wasRemovedFromIndex:
			files.hashOnly = append(files.hashOnly, path) // It may be a tracked file that the run renamed.
		case isSecret(path):
			files.unread[path] = Secret
		case before.wasIgnored(path):
			files.unread[path] = Ignored
		case s.rules.staysUncommitted(path) && before.hadUntrackedContent(path):
			files.hashOnly = append(files.hashOnly, path)
		default:
			files.toStore = append(files.toStore, path)
		}
	}
	return files
}

// selectFrom makes a selection from a tree.
func (s *selector) selectFrom(ctx context.Context, tree changes) (selection, error) {
	before := s.rules.baseline
	if err := s.rules.filters.load(ctx, slices.Concat(tree.paths(), before.staged.paths())); err != nil {
		return selection{}, err
	}
	selected := selection{commit: changes{}, index: changes{}, leftOut: LeftOut{}}
	for path, staged := range before.staged {
		if s.rules.staysUncommitted(path) {
			selected.index[path] = staged
		}
	}
	userBlobs := s.removedUserBlobs(tree)
	baseBlobs := removedBaseBlobs(tree)
	for path, c := range tree {
		d, err := s.decide(ctx, path, c)
		if err != nil {
			return selection{}, err
		}
		// A committed file that the run renamed to a secret's name reveals nothing, because git has it already.
		if d.reason == Secret && before.hadNoUserFile(path) && baseBlobs[c.current.oid] {
			d = commitWhole(c)
		}
		// An uncommitted file that the run renamed still holds the user's changes.
		if d.reason == noReason && c.isAddition() && userBlobs[c.current.oid] {
			d = s.rules.leaveOut(path, c, Overlapping)
		}
		selected.commit.set(path, change{base: c.base, current: d.commit})
		selected.index.set(path, change{base: c.base, current: d.index})
		if d.reason != noReason {
			selected.leftOut[path] = d.reason
		}
	}
	return selected, nil
}

// decide is rules.decide with a cache.
func (s *selector) decide(ctx context.Context, path string, c change) (decision, error) {
	key := fileVersion{path: path, entry: c.current}
	if cached, isCached := s.decisions[key]; isCached {
		return cached, nil
	}
	d, err := s.rules.decide(ctx, path, c)
	if err != nil {
		return decision{}, err
	}
	s.decisions[key] = d
	return d, nil
}

// removedUserBlobs returns the object ids of the user's uncommitted files whose paths a tree no longer has.
func (s *selector) removedUserBlobs(tree changes) map[string]bool {
	blobs := map[string]bool{}
	for path, users := range s.rules.baseline.files {
		isRemoved := !tree.entryOr(path, users.base).exists()
		if isRemoved && users.current.hasContent() && s.rules.staysUncommitted(path) {
			blobs[users.current.oid] = true
		}
	}
	return blobs
}

// removedBaseBlobs returns the object ids of the base's files whose paths a tree no longer has.
func removedBaseBlobs(tree changes) map[string]bool {
	blobs := map[string]bool{}
	for _, c := range tree {
		if c.isDeletion() {
			blobs[c.base.oid] = true
		}
	}
	return blobs
}
