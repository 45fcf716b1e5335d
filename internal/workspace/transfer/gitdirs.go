package transfer

import (
	"iter"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// ancestry yields, from the top down, each directory above name with its entry that leads to name.
func ancestry(name string) iter.Seq2[string, string] {
	return func(yield func(dir, entry string) bool) {
		dir, end := ".", 0
		for entry := range strings.SplitSeq(name, "/") {
			if !yield(dir, entry) {
				return
			}
			end += len(entry)
			dir = name[:end]
			end++
		}
	}
}

// isGitEntry reports whether an entry makes its directory a git directory, or would be obeyed in one.
func isGitEntry(entry string) bool {
	return fsutil.GitDirPart(entry) != 0 || fsutil.IsGitControlPath(entry)
}

// foldPath gives the spellings that a file system may take for one directory the same key.
func foldPath(dir string) string {
	elements := strings.Split(norm.NFD.String(dir), "/")
	for i, element := range elements {
		elements[i] = fsutil.FoldName(element)
	}
	return strings.Join(elements, "/")
}

// GitDirChanges returns, by path and with the reason, the changes that would make a
// directory below dir into one that git takes for a repository, or that would
// change what git obeys in one that is there.
func (c Changes) GitDirChanges(dir string) (map[string]string, error) {
	t, err := openTreeGranting(dir, readAccess)
	if err != nil {
		return nil, err
	}
	defer t.close()
	return c.gitDirChanges(t), nil
}

func (c Changes) gitDirChanges(t *tree) map[string]string {
	written := make([]string, 0, len(c))
	for _, change := range c {
		// A directory that only gets another mode is there already.
		staysDir := change.Old.Kind == tunnel.Directory && change.New.Kind == tunnel.Directory && t.has(string(change.Path))
		if change.New.exists() && !change.TimeOnly() && !staysDir && fsutil.IsPlainPath(string(change.Path)) {
			written = append(written, string(change.Path))
		}
	}
	dirs := findGitDirs(t, written)
	reasons := map[string]string{}
	if len(dirs) == 0 {
		return reasons
	}
	for _, name := range written {
		if dirs[name] == newDirectory {
			reasons[name] = "git would take it for a repository, and obey its configuration"
		}
		for dir, entry := range ancestry(name) {
			switch kind := dirs[dir]; {
			case kind == newDirectory, kind == completedDirectory && isGitEntry(entry):
				reasons[name] = "git would take its directory for a repository, and obey the configuration there"
			case kind == existingRepository && fsutil.IsGitControlPath(entry):
				reasons[name] = "git would take its directory for a repository, and run or obey it"
			}
		}
	}
	return reasons
}

// gitDirKind says how a directory comes to be one that git takes for a repository.
type gitDirKind int

const (
	// existingRepository is one already.
	existingRepository gitDirKind = iota + 1
	// completedDirectory is an ordinary directory that the changes add the missing entries to.
	completedDirectory
	// newDirectory does not exist yet.
	newDirectory
)

// findGitDirs returns those that the written paths have entries in. Deletions are
// not counted, since they may be held back.
func findGitDirs(t *tree, written []string) map[string]gitDirKind {
	present := map[string]fsutil.GitDirParts{}
	after := map[string]fsutil.GitDirParts{}
	for _, name := range written {
		for dir, entry := range ancestry(name) {
			if !isGitEntry(entry) {
				continue
			}
			if _, seen := present[dir]; !seen {
				present[dir] = t.gitDirParts(dir)
			}
			after[foldPath(dir)] |= present[dir] | fsutil.GitDirPart(entry)
		}
	}
	dirs := map[string]gitDirKind{}
	for dir, parts := range present {
		switch {
		case parts.Complete():
			dirs[dir] = existingRepository
		case !after[foldPath(dir)].Complete():
		case t.has(dir):
			dirs[dir] = completedDirectory
		default:
			dirs[dir] = newDirectory
		}
	}
	return dirs
}

func (t *tree) has(name string) bool {
	_, err := t.lstat(name)
	return err == nil
}

func (t *tree) gitDirParts(dir string) fsutil.GitDirParts {
	var parts fsutil.GitDirParts
	for _, entry := range fsutil.GitDirPartNames() {
		if t.has(path.Join(dir, entry)) {
			parts |= fsutil.GitDirPart(entry)
		}
	}
	return parts
}

// controlsGit reports whether git obeys name in a directory that it takes for a repository.
func (t *tree) controlsGit(name string) bool {
	for dir, entry := range ancestry(name) {
		if fsutil.IsGitControlPath(entry) && t.gitDirParts(dir).Complete() {
			return true
		}
	}
	return false
}
