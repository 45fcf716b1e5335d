package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/hide"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/pattern"
)

// selection is the set of files that a copy gets. Its paths are relative to the checkout.
type selection struct {
	inspection *Inspection
	// skip holds the paths of the copy that do not come from the checkout, such as the user's mounts.
	skip []string
	// exclude and ignoreFile are separate lists, so that a negation in the project's file cannot undo a pattern of the
	// user's.
	exclude, ignoreFile pattern.List
	hide, show          pattern.List
	secrets             hide.Secrets

	// names maps each selected path to whether it is a directory.
	names map[string]bool
	// absent holds, by the path of the repository and relative to that path, the tracked files that are left out.
	absent map[string][]string
	// omittedSecrets holds the secret files that are left out.
	omittedSecrets []string
	// trackedHidden holds the files that match --hide, but are selected because git tracks them.
	trackedHidden []string
}

// newSelection returns an empty selection with the rules of an inspection.
func newSelection(in *Inspection, skip []string) (*selection, error) {
	ignoreFile, err := readIgnoreFile(in.hostPath(".e2bignore"))
	if err != nil {
		return nil, err
	}
	rules := in.options.Rules
	return &selection{
		inspection: in,
		skip:       skip,
		exclude:    pattern.Compile(rules.Exclude...),
		ignoreFile: ignoreFile,
		hide:       pattern.Compile(rules.Hide...),
		show:       pattern.Compile(rules.Show...),
		secrets:    hide.Secrets{EnvFiles: rules.EnvFiles},
		names:      map[string]bool{},
		absent:     map[string][]string{},
	}, nil
}

// readIgnoreFile reads .e2bignore, the exclusion list of the TypeScript parallel-cc. The file need not exist.
func readIgnoreFile(file string) (pattern.List, error) {
	if !fsutil.IsRegular(file) {
		return nil, nil
	}
	return pattern.ReadFile(file)
}

func (s *selection) sortedNames() []string { return slices.Sorted(maps.Keys(s.names)) }

// isReserved reports whether a path is not part of the checkout's content.
func (s *selection) isReserved(name string) bool {
	return fsutil.GitPrefix(name) != "" ||
		pathutil.WithinAny(s.inspection.excluded.forbidden, name) ||
		pathutil.WithinAny(s.skip, name)
}

func (s *selection) isExcluded(name string, isDir bool) bool {
	return s.exclude.Match(name, isDir) || s.ignoreFile.Match(name, isDir)
}

// admit reports whether the rules allow an untracked path in the copy. It notes each secret file that it refuses.
func (s *selection) admit(name string, isDir bool) bool {
	switch {
	case s.isReserved(name):
		return false
	case s.show.Match(name, isDir):
		return true
	case s.isExcluded(name, isDir), s.hide.Match(name, isDir):
		return false
	case s.secrets.Match(name, isDir):
		if !isDir {
			s.omittedSecrets = append(s.omittedSecrets, name)
		}
		return false
	}
	return true
}

// add selects a path and the directories above it.
func (s *selection) add(name string, isDir bool) {
	for name != "." && !s.names[name] {
		s.names[name] = isDir
		name = path.Dir(name)
		isDir = true
	}
}

// addCheckout selects the files of the whole checkout.
func (s *selection) addCheckout(ctx context.Context) error {
	err := s.addRepos(ctx)
	if errors.Is(err, gitsync.ErrNoGit) {
		return hint.With(err, "install git, which is needed to list the files to copy")
	}
	if err != nil {
		return err
	}
	if s.inspection.options.Rules.Audit {
		s.addDependencyDirs()
		s.addGeneratedHooks()
	}
	s.removeLinkedSecrets()
	return nil
}

func (s *selection) addRepos(ctx context.Context) error {
	if len(s.inspection.Repos) == 0 {
		if err := s.addPlainDir(ctx, "."); err != nil {
			return err
		}
	}
	for _, repo := range s.inspection.Repos {
		s.addTracked(repo)
		s.addJujutsuDir(repo)
		git, err := repo.WorkTreeGit()
		if err != nil {
			return err
		}
		if err := s.addUntracked(ctx, git, repo.Path); err != nil {
			return err
		}
	}
	for _, repo := range s.inspection.brokenRepos {
		if repo.Path == "." {
			continue
		}
		if err := s.addPlainDir(ctx, repo.Path); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) addTracked(repo *gitsync.Repo) {
	gitlinks := repo.Index().Tracked(true)
	for _, file := range repo.Index().Tracked(false) {
		name := path.Join(repo.Path, file)
		isDir := slices.Contains(gitlinks, file)
		if s.isReserved(name) || (s.isExcluded(name, isDir) && !s.show.Match(name, isDir)) {
			s.absent[repo.Path] = append(s.absent[repo.Path], file)
			continue
		}
		s.add(name, isDir)
		if s.hide.Match(name, isDir) {
			s.trackedHidden = append(s.trackedHidden, name)
		}
	}
}

// addPlainDir selects the files of a directory that has no repository, or whose repository is not copied.
func (s *selection) addPlainDir(ctx context.Context, dir string) error {
	git, err := gitsync.NewNeutral(s.inspection.Checkout, s.inspection.storage.path(gitsync.NeutralDirName))
	if err != nil {
		return err
	}
	return s.addUntracked(ctx, git.WithWorkTree(s.inspection.hostPath(dir)), dir)
}

// addUntracked selects the untracked files in dir, which is the work tree of git.
func (s *selection) addUntracked(ctx context.Context, git gitsync.Git, dir string) error {
	entries, err := s.listUntracked(ctx, git, dir)
	if err != nil {
		return err
	}
	var nestedRepos []string
	for _, entry := range entries {
		name := path.Join(dir, entry)
		isRepo := strings.HasSuffix(entry, "/") // Git lists a nested repository as one entry.
		isLinkedWorktree := isRepo && s.inspection.protection.files.Has(name+"/.git")
		if isLinkedWorktree || !s.admit(name, isRepo) {
			continue
		}
		s.add(name, isRepo)
		if isRepo {
			nestedRepos = append(nestedRepos, name)
		}
	}
	if err := s.addEmptyDirs(ctx, git, dir); err != nil {
		return err
	}
	for _, name := range nestedRepos {
		if err := s.addPlainDir(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// listUntracked returns, relative to dir, the untracked files that git does not ignore, and the ignored files that
// match --show.
func (s *selection) listUntracked(ctx context.Context, git gitsync.Git, dir string) ([]string, error) {
	listing, err := git.Run(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	entries := gitsync.SplitNUL(listing)
	if len(s.show) == 0 {
		return entries, nil
	}
	listing, err = git.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	for _, entry := range gitsync.SplitNUL(listing) {
		if s.show.MatchFile(path.Join(dir, entry)) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// addEmptyDirs selects the directories below top that have no selected file, unless git ignores them. Git does not
// list such directories, but a build may expect them. Each round descends one level, and runs git once.
func (s *selection) addEmptyDirs(ctx context.Context, git gitsync.Git, top string) error {
	dirs := []string{top}
	for {
		candidates := s.unselectedDirs(top, dirs)
		if len(candidates) == 0 {
			return nil
		}
		ignored, err := git.CheckIgnore(ctx, candidates)
		if err != nil {
			return err
		}
		dirs = nil
		for _, candidate := range candidates {
			if !ignored[candidate] {
				name := path.Join(top, candidate)
				s.add(name, true)
				dirs = append(dirs, name)
			}
		}
	}
}

// unselectedDirs searches the directories in queue and their selected subdirectories. It returns, relative to top, the
// subdirectories that the rules allow but that are not selected yet.
func (s *selection) unselectedDirs(top string, queue []string) []string {
	var found []string
	for i := 0; i < len(queue); i++ {
		dir := queue[i]
		entries, _ := os.ReadDir(s.inspection.hostPath(dir))
		if dir != top && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
			continue // A nested repository has its own ignore rules.
		}
		for _, entry := range entries {
			if !entry.IsDir() {
				continue
			}
			name := path.Join(dir, entry.Name())
			if s.names[name] {
				queue = append(queue, name)
				continue
			}
			if s.admit(name, true) && !s.isRepoOrSubmodule(name) {
				relative, _ := fsutil.Below(top, name)
				found = append(found, relative)
			}
		}
	}
	return found
}

func (s *selection) isRepoOrSubmodule(dir string) bool {
	return pathutil.WithinAny(s.inspection.uninitialized, dir) || fsutil.Exists(s.inspection.hostPath(dir+"/.git"))
}

// removeLinkedSecrets handles secrets that are symbolic links, such as .env -> settings/local. The secret content is in
// the target, whose own name looks harmless. Each untracked target becomes a secret, and is removed from the selection.
func (s *selection) removeLinkedSecrets() {
	targets := s.secretLinkTargets(".")
	for name, isDir := range s.names {
		if isDir {
			targets = append(targets, s.secretLinkTargets(name)...)
		}
	}
	if len(targets) == 0 {
		return
	}
	tracked := trackedPaths(s.inspection.Repos)
	targets = slices.DeleteFunc(targets, func(name string) bool { return tracked[name] })
	s.secrets.EnvFiles = sortedUnion(s.secrets.EnvFiles, targets)
	for _, name := range targets {
		_, isSelected := s.names[name]
		if isSelected && !s.show.MatchFile(name) {
			delete(s.names, name)
			s.omittedSecrets = append(s.omittedSecrets, name)
		}
	}
}

// secretLinkTargets returns the targets of the secret or hidden links in dir. It reads the directory itself, because
// git does not list a link that it ignores.
func (s *selection) secretLinkTargets(dir string) []string {
	entries, _ := os.ReadDir(s.inspection.hostPath(dir)) // An unreadable directory is uploaded empty.
	var targets []string
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		link := path.Join(dir, entry.Name())
		isPrivate := s.secrets.MatchFile(link) || s.hide.MatchFile(link)
		if !isPrivate || s.show.MatchFile(link) {
			continue
		}
		if target, ok := resolveInCheckout(s.inspection.Checkout, link); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// resolveInCheckout follows the symbolic links in a path relative to the checkout. It reports false unless the result
// is a regular file in the checkout.
func resolveInCheckout(checkout, name string) (string, bool) {
	target, _ := fsutil.Resolve(filepath.Join(checkout, name))
	resolved, inside := fsutil.Within(checkout, target)
	return resolved, inside && fsutil.IsRegular(target)
}
