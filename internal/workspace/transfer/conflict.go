package transfer

import (
	"io/fs"
	"path"
)

// conflictFinder decides whether a change can be applied without the user's decision.
type conflictFinder struct {
	target Target
	tree   *tree
	// changes holds all the changes of the plan, by path.
	changes map[string]Change
	// gitDirReasons holds, by path, why the user must review each change that affects a git directory.
	gitDirReasons map[string]string
}

func newConflictFinder(target Target, t *tree, changes Changes) conflictFinder {
	byPath := make(map[string]Change, len(changes))
	for _, change := range changes {
		byPath[change.name()] = change
	}
	return conflictFinder{target: target, tree: t, changes: byPath, gitDirReasons: changes.gitDirReasons(t)}
}

// find returns the conflict between a change and the host's current file, and reports whether there is a conflict.
func (f conflictFinder) find(change Change, current hostFile) (Conflict, bool) {
	name := change.name()
	if reason := f.kindMismatchReason(change, current.State); reason != "" {
		return Conflict{Path: name, Reason: reason, Blocking: true}, true
	}
	if !f.mayReplace(change, current.State) {
		// A file that is older than the copy, but was not in the copy, was ignored or hidden.
		if !change.Old.exists() && current.info.ModTime().Before(f.target.Since) {
			return Conflict{Path: name, Reason: "the host has its own version, which the sandbox could not see"}, true
		}
		return Conflict{Path: name, Reason: "it also changed on the host", Blocking: true}, true
	}
	if reason := f.reviewReason(change, current.info); reason != "" {
		return Conflict{Path: name, Reason: reason}, true
	}
	return Conflict{}, false
}

// kindMismatchReason returns why the kinds of the host's files stand in the way of a change, or "".
func (f conflictFinder) kindMismatchReason(change Change, current State) string {
	switch {
	case change.New.exists() && f.hasNonDirParent(change.name()):
		return "its parent directory is a file or a symbolic link on the host"
	case deletesDir(change, current):
		return ""
	case current.isDir() && current == change.Old && !change.New.isDir() && !f.deletesAllIn(change.name()):
		return "it is a directory on the host, with files that the sandbox could not see"
	case f.target.Overwrite && !current.canBeOverwrittenBy(change.New):
		return "a different type of file already exists there"
	}
	return ""
}

// deletesDir reports whether a change deletes a directory that the host still has. Such a change never loses anything,
// because Apply removes the directory only if it is empty.
func deletesDir(change Change, current State) bool {
	return current.isDir() && change.Old.isDir() && !change.New.exists()
}

// mayReplace reports whether a change can be applied over the host's current file without losing the user's work.
func (f conflictFinder) mayReplace(change Change, current State) bool {
	if f.target.Overwrite || current == change.Old || deletesDir(change, current) {
		return true
	}
	addedEarlier := f.target.Delivered[change.name()]
	if !change.Old.exists() && addedEarlier != nil && addedEarlier.State == current {
		return true
	}
	// An interrupted Apply may have removed the old file, but not yet written the new file of another kind.
	return !current.exists() && change.New.exists() && change.Old.Kind != change.New.Kind
}

// reviewReason returns why the user must review a change before it is applied, or "".
func (f conflictFinder) reviewReason(change Change, existing fs.FileInfo) string {
	if reason := f.gitDirReasons[change.name()]; reason != "" {
		return reason
	}
	if change.New.isDir() {
		return ""
	}
	if reason := f.target.pathReviewReason(change.name()); reason != "" {
		return reason
	}
	if f.target.Obeyed != nil && existing != nil && change.editedInPlace() && f.target.Obeyed(existing) {
		return "it is a hard link to a file that git on the host runs or reads settings from"
	}
	return ""
}

// mayHardLinkTo reports whether a file may get a second name. A file whose changes need review may not, because a later
// run could edit the file through the second name without a review.
func (f conflictFinder) mayHardLinkTo(name string) bool {
	return isWritablePath(name) && f.gitDirReasons[name] == "" && f.target.pathReviewReason(name) == "" &&
		!isGitControlFile(f.tree, name)
}

// hasNonDirParent reports whether any parent of name will be something other than a directory when name is written.
func (f conflictFinder) hasNonDirParent(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if change, isChanged := f.changes[dir]; isChanged && !change.TimeOnly() {
			if !change.New.isDir() {
				return true
			}
			continue
		}
		if info, err := f.tree.lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// deletesAllIn reports whether the changes delete everything in a host directory.
func (f conflictFinder) deletesAllIn(name string) bool {
	dir, err := f.tree.dir(name)
	if err != nil {
		return false
	}
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return false
	}
	for _, entry := range entries {
		child := name + "/" + entry.Name()
		change, isChanged := f.changes[child]
		if !isChanged || change.New.exists() {
			return false
		}
		if entry.IsDir() && !f.deletesAllIn(child) {
			return false
		}
	}
	return true
}
