package fsutil

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// GitDirParts is a set of the entries by which git recognises a git directory that is not named .git. When git runs
// in or below such a directory, it uses the configuration there, which can name programs to run.
type GitDirParts uint8

// The entries that is_git_directory, in git's setup.c, looks for.
const (
	PartHead GitDirParts = 1 << iota
	PartObjects
	PartRefs
	PartCommonDir
)

// GitDirPartNames returns the names of the entries that make up a git directory.
func GitDirPartNames() []string { return []string{"HEAD", "objects", "refs", "commondir"} }

// GitDirPart returns which entry of a git directory (HEAD, objects, refs or commondir) a name could stand for on some
// file system, such as one that ignores letter case. It returns 0 for any other name.
func GitDirPart(name string) GitDirParts {
	switch FoldName(name) {
	case "head":
		return PartHead
	case "objects":
		return PartObjects
	case "refs":
		return PartRefs
	case "commondir", "common~1":
		return PartCommonDir
	}
	return 0
}

// Complete reports whether git could treat a directory with these entries as a repository. File types and content are
// not considered: git accepts symbolic links and executable files in place of the directories, and a later edit can
// make any HEAD valid.
func (p GitDirParts) Complete() bool {
	const standalone = PartHead | PartObjects | PartRefs
	const linked = PartHead | PartCommonDir
	return p&standalone == standalone || p&linked == linked
}

// GitDirPartsIn returns the parts that a directory on disk has.
func GitDirPartsIn(dir string) GitDirParts {
	var parts GitDirParts
	for _, name := range GitDirPartNames() {
		if Exists(filepath.Join(dir, name)) {
			parts |= GitDirPart(name)
		}
	}
	return parts
}

// IsGitDir reports whether git could treat a directory on disk as a repository.
func IsGitDir(dir string) bool {
	head, err := os.Lstat(filepath.Join(dir, "HEAD"))
	return err == nil && !head.IsDir() && GitDirPartsIn(dir).Complete()
}

// GitDirsAmong takes the clean, slash-separated paths of a tree, and returns the sorted directories in that tree that
// git could treat as repositories. The root of the tree is ".".
func GitDirsAmong(paths []string) []string {
	found := map[string]GitDirParts{}
	for _, name := range paths {
		for ; name != "." && name != "/"; name = path.Dir(name) {
			if part := GitDirPart(path.Base(name)); part != 0 {
				found[path.Dir(name)] |= part
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, parts GitDirParts) bool { return !parts.Complete() })
	return slices.Sorted(maps.Keys(found))
}

// GitControlNames returns the entries of a git directory that hold programs for git to run, or configuration that can
// name such programs.
func GitControlNames() []string {
	return []string{"config", "config.worktree", "commondir", "hooks", "rebase-merge", "rebase-apply", "sequencer"}
}

// IsGitControlPath reports whether a slash-separated path within a git directory is at or below an entry that
// GitControlNames lists.
func IsGitControlPath(within string) bool {
	first, _, _ := strings.Cut(within, "/")
	first = FoldName(first)
	// NTFS gives every long name a short alias such as CONFIG~1, which could stand for any of the entries.
	isShortName := runtime.GOOS == "windows" && strings.Contains(first, "~")
	return isShortName || slices.Contains(GitControlNames(), first)
}
