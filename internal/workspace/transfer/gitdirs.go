package transfer

import (
	"iter"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"parallel-cc/internal/fsutil"
)

// Git treats any directory that has the right entries as a repository, whatever the directory is called, and runs the
// hooks and programs that are configured there. This file finds the changes with which a sandbox could exploit that.

// GitDirChanges finds the changes that would turn a directory below dir into a git directory, or would change the hooks
// or the configuration of an existing git directory. It returns the reason for each change, by path.
func (c Changes) GitDirChanges(dir string) (map[string]string, error) {
	t, err := openTree(dir, readAccess)
	if err != nil {
		return nil, err
	}
	defer t.close()
	return c.gitDirReasons(t), nil
}

func (c Changes) gitDirReasons(t *tree) map[string]string {
	written := c.writtenPaths(t)
	gitDirs := findGitDirs(t, written)
	reasons := map[string]string{}
	if len(gitDirs) == 0 {
		return reasons
	}
	for _, name := range written {
		if reason := gitDirReason(name, gitDirs); reason != "" {
			reasons[name] = reason
		}
	}
	return reasons
}

// writtenPaths returns the paths at which the changes create or modify something. Deletions are left out, because they
// may stay pending while other changes are applied.
func (c Changes) writtenPaths(t *tree) []string {
	written := make([]string, 0, len(c))
	for _, change := range c {
		// An existing directory that only gets a new mode adds no entry.
		isExistingDir := change.Old.isDir() && change.New.isDir() && t.exists(change.name())
		if change.New.exists() && !change.TimeOnly() && !isExistingDir && fsutil.IsPlainPath(change.name()) {
			written = append(written, change.name())
		}
	}
	return written
}

// gitDirReason returns why writing name needs a review, or "". The innermost parent that has a reason decides.
func gitDirReason(name string, gitDirs map[string]gitDirKind) string {
	reason := ""
	if gitDirs[name] == newGitDir {
		reason = "git would treat it as a repository and use its configuration"
	}
	for dir, entry := range parentsOf(name) {
		switch kind := gitDirs[dir]; {
		case kind == newGitDir, kind == convertedGitDir && isGitEntry(entry):
			reason = "git would treat its directory as a repository and use the configuration there"
		case kind == existingGitDir && fsutil.IsGitControlPath(entry):
			reason = "git would treat its directory as a repository, and run this file or read settings from it"
		}
	}
	return reason
}

// gitDirKind says how a directory comes to be a git directory. Zero means that it does not.
type gitDirKind int

const (
	// existingGitDir is already a git directory.
	existingGitDir gitDirKind = iota + 1
	// convertedGitDir is an ordinary directory to which the changes add the entries that it lacks.
	convertedGitDir
	// newGitDir does not exist yet.
	newGitDir
)

// findGitDirs returns the directories in which the written paths touch git's entries, and that will be git directories
// afterwards.
func findGitDirs(t *tree, written []string) map[string]gitDirKind {
	partsBefore := map[string]fsutil.GitDirParts{}
	// The keys of partsAfter are folded, because different spellings may all end up in the same directory.
	partsAfter := map[string]fsutil.GitDirParts{}
	for _, name := range written {
		for dir, entry := range parentsOf(name) {
			if !isGitEntry(entry) {
				continue
			}
			if _, seen := partsBefore[dir]; !seen {
				partsBefore[dir] = gitDirPartsIn(t, dir)
			}
			partsAfter[foldPath(dir)] |= partsBefore[dir] | fsutil.GitDirPart(entry)
		}
	}

	gitDirs := map[string]gitDirKind{}
	for dir, parts := range partsBefore {
		switch {
		case parts.Complete():
			gitDirs[dir] = existingGitDir
		case !partsAfter[foldPath(dir)].Complete():
			continue
		case t.exists(dir):
			gitDirs[dir] = convertedGitDir
		default:
			gitDirs[dir] = newGitDir
		}
	}
	return gitDirs
}

func gitDirPartsIn(t *tree, dir string) fsutil.GitDirParts {
	var parts fsutil.GitDirParts
	for _, entry := range fsutil.GitDirPartNames() {
		if t.exists(path.Join(dir, entry)) {
			parts |= fsutil.GitDirPart(entry)
		}
	}
	return parts
}

// isGitControlFile reports whether name is among the hooks or the configuration of an existing git directory.
func isGitControlFile(t *tree, name string) bool {
	for dir, entry := range parentsOf(name) {
		if fsutil.IsGitControlPath(entry) && gitDirPartsIn(t, dir).Complete() {
			return true
		}
	}
	return false
}

// isGitEntry reports whether an entry helps to make its directory a git directory, or holds hooks or configuration.
func isGitEntry(entry string) bool {
	return fsutil.GitDirPart(entry) != 0 || fsutil.IsGitControlPath(entry)
}

// parentsOf yields each directory above name, from the top down, together with the entry of that directory which leads
// to name. For "a/b" it yields (".", "a") and then ("a", "b").
func parentsOf(name string) iter.Seq2[string, string] {
	return func(yield func(dir, entry string) bool) {
		dir := "."
		start := 0
		for entry := range strings.SplitSeq(name, "/") {
			if !yield(dir, entry) {
				return
			}
			end := start + len(entry)
			dir = name[:end]
			start = end + 1
		}
	}
}

// foldPath returns the same text for all the spellings that a file system may treat as the same path.
func foldPath(name string) string {
	elements := strings.Split(norm.NFD.String(name), "/")
	for i, element := range elements {
		elements[i] = fsutil.FoldName(element)
	}
	return strings.Join(elements, "/")
}
