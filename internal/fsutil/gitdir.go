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

// GitDirParts is a set of the entries by which git recognises a git directory
// that is not named .git. Git run in or below one obeys its configuration.
type GitDirParts uint8

// The entries that is_git_directory, in git's setup.c, looks for.
const (
	PartHead GitDirParts = 1 << iota
	PartObjects
	PartRefs
	PartCommonDir
)

// GitDirPartNames are the names of those entries.
func GitDirPartNames() []string { return []string{"HEAD", "objects", "refs", "commondir"} }

// GitDirPart returns the part that any file system could take an entry's name for, or 0.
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

// Complete reports whether git could take a directory with these entries for a
// repository. Kinds and content are not considered: git accepts links and
// executable files for the directories, and a later edit can make any HEAD valid.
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

// IsGitDir reports whether git could take a directory on disk for a repository.
func IsGitDir(dir string) bool {
	head, err := os.Lstat(filepath.Join(dir, "HEAD"))
	return err == nil && !head.IsDir() && GitDirPartsIn(dir).Complete()
}

// GitDirsAmong returns, sorted, the directories that git could take for
// repositories in a tree with these clean, slash-separated paths. "." is its top.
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

// GitControlNames are the entries of a git directory from which git takes
// programs to run, or the configuration that names them.
func GitControlNames() []string {
	return []string{"config", "config.worktree", "commondir", "hooks", "rebase-merge", "rebase-apply", "sequencer"}
}

// IsGitControlPath reports whether a slash-separated path within a git directory
// is one of GitControlNames, or lies below one.
func IsGitControlPath(within string) bool {
	first, _, _ := strings.Cut(within, "/")
	first = FoldName(first)
	isShortName := runtime.GOOS == "windows" && strings.Contains(first, "~") // NTFS gives one to each long name
	return isShortName || slices.Contains(GitControlNames(), first)
}
