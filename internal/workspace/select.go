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
	"parallel-cc/internal/textfile"
	"parallel-cc/internal/workspace/gitsync"
)

// selection is the choice of files for a copy.
type selection struct {
	*Workspace
	// exclude and ignoreFile stay apart, so that a ! in the project's file cannot undo a pattern of the user's.
	exclude, ignoreFile, hide, show patterns
	// names holds what is sent, and for each whether it is a directory.
	names map[string]bool
	// absent holds the tracked files that are left out.
	absent map[*gitsync.Repo][]string
	// leftOut holds the secrets, and exposed the tracked files that --hide names.
	leftOut, exposed []string
}

func (w *Workspace) selectFiles(ctx context.Context) (*selection, error) {
	own, err := w.readIgnoreFile()
	if err != nil {
		return nil, err
	}
	s := &selection{
		Workspace: w, exclude: compile(w.options.Exclude...), ignoreFile: compile(own...),
		hide: compile(w.options.Hide...), show: compile(w.options.Show...),
		names: map[string]bool{}, absent: map[*gitsync.Repo][]string{},
	}
	if len(w.Repos) == 0 {
		err = s.addForeign(ctx, ".")
	}
	for _, repo := range w.Repos {
		if err == nil {
			err = s.addRepo(ctx, repo)
		}
	}
	for _, repo := range w.unusable {
		if err == nil && repo.Path != "." {
			err = s.addForeign(ctx, repo.Path)
		}
	}
	if errors.Is(err, gitsync.ErrNoGit) {
		err = hint.With(err, "install it: a copy takes its list of files from git")
	}
	s.leaveOutLinkedSecrets()
	w.warnOfTracked(s.exposed)
	return s, err
}

// readIgnoreFile returns the lines of .e2bignore, the TypeScript parallel-cc's list.
func (w *Workspace) readIgnoreFile() ([]string, error) {
	file := w.hostPath(".e2bignore")
	if !fsutil.IsRegular(file) {
		return nil, nil
	}
	text, err := textfile.Read(file)
	return strings.Split(text, "\n"), err
}

func (s *selection) excludes(name string, isDir bool) bool {
	return s.exclude.matches(name, isDir) || s.ignoreFile.matches(name, isDir)
}

func (s *selection) sorted() []string { return slices.Sorted(maps.Keys(s.names)) }

// isOurs reports whether a path is none of the checkout's content.
func (s *selection) isOurs(name string) bool {
	return fsutil.GitPrefix(name) != "" || anyHolds(s.Forbidden, name) || anyHolds(s.Skip, name)
}

func anyHolds(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return len(name) >= len(dir) && strings.EqualFold(name[:len(dir)], dir) && (len(name) == len(dir) || name[len(dir)] == '/')
	})
}

func (s *selection) add(name string, isDir bool) {
	for ; name != "." && !s.names[name]; name, isDir = path.Dir(name), true {
		s.names[name] = isDir
	}
}

func (s *selection) addRepo(ctx context.Context, repo *gitsync.Repo) error {
	gitlinks := repo.Tracked(true)
	for _, own := range repo.Tracked(false) {
		name, isDir := path.Join(repo.Path, own), slices.Contains(gitlinks, own)
		if s.isOurs(name) || (s.excludes(name, isDir) && !s.show.matches(name, isDir)) {
			s.absent[repo] = append(s.absent[repo], own)
			continue
		}
		if s.add(name, isDir); s.hide.matches(name, isDir) {
			s.exposed = append(s.exposed, name)
		}
	}
	git, err := repo.Lister()
	if err != nil {
		return err
	}
	return s.addUntracked(ctx, git, repo.Path)
}

// addForeign adds the files of a directory whose repository, if it has one, is not sent.
func (s *selection) addForeign(ctx context.Context, dir string) error {
	git, err := gitsync.NewNeutral(s.Checkout, filepath.Join(s.dir, "neutral"))
	if err != nil {
		return err
	}
	return s.addUntracked(ctx, git.In(s.hostPath(dir)), dir)
}

func (s *selection) admits(name string, isDir bool) bool {
	switch {
	case s.isOurs(name):
		return false
	case s.show.matches(name, isDir):
		return true
	case s.excludes(name, isDir), s.hide.matches(name, isDir):
		return false
	case s.secretFiles().matches(name, isDir):
		if !isDir {
			s.leftOut = append(s.leftOut, name)
		}
		return false
	}
	return true
}

func (s *selection) addUntracked(ctx context.Context, git gitsync.Git, dir string) error {
	listing, err := git.Run(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	own := gitsync.SplitNUL(listing)
	if len(s.show) > 0 && err == nil { // which reaches ignored files too
		listing, err = git.Run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
		own = append(own, slices.DeleteFunc(gitsync.SplitNUL(listing), func(name string) bool { return !s.show.matches(path.Join(dir, name), false) })...)
	}
	var nested []string
	for _, entry := range own {
		name, isRepo := path.Join(dir, entry), strings.HasSuffix(entry, "/")
		isWorktree := isRepo && slices.ContainsFunc(s.Guards, func(g Guard) bool { return g.Path == name+"/.git" })
		if !isWorktree && s.admits(name, isRepo) {
			if s.add(name, isRepo); isRepo {
				nested = append(nested, name)
			}
		}
	}
	if err == nil {
		err = s.addBareDirs(ctx, git, dir)
	}
	for _, name := range nested {
		if err == nil {
			err = s.addForeign(ctx, name)
		}
	}
	return err
}

// addBareDirs adds the directories with no file to send, which git does not
// list, unless they are ignored. A build may expect to find them.
func (s *selection) addBareDirs(ctx context.Context, git gitsync.Git, top string) error {
	for level := []string{top}; len(level) > 0; {
		var unknown []string
		for i := 0; i < len(level); i++ {
			entries, _ := os.ReadDir(s.hostPath(level[i]))
			if level[i] != top && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
				continue // it has rules of its own
			}
			for _, entry := range entries {
				if !entry.IsDir() {
					continue
				}
				if name := path.Join(level[i], entry.Name()); s.names[name] {
					level = append(level, name)
				} else if own, _ := fsutil.Below(top, name); s.admits(name, true) && !anyHolds(s.vacant, name) && !fsutil.Exists(s.hostPath(name+"/.git")) {
					unknown = append(unknown, own)
				}
			}
		}
		if level = nil; len(unknown) == 0 {
			break
		}
		ignored, err := git.CheckIgnore(ctx, unknown)
		if err != nil {
			return err
		}
		for _, own := range unknown {
			if !ignored[own] {
				level = append(level, path.Join(top, own))
				s.add(path.Join(top, own), true)
			}
		}
	}
	return nil
}
