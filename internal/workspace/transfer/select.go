package transfer

import (
	"path"
	"slices"
)

// IsDir reports whether the change concerns only a directory, and no file.
func (c Change) IsDir() bool { return !c.Old.hasContent() && !c.New.hasContent() }

// Leaves returns the changes that a user would list. That leaves out new modification times, and the directories that
// were created or deleted together with their contents.
func (c Changes) Leaves() Changes {
	changes := c.WithoutTimeOnly()
	parents := changes.parentDirs()
	return slices.DeleteFunc(changes, func(change Change) bool { return change.followsContents(parents) })
}

// followsContents reports whether a change only creates or deletes one of the directories in parents.
func (c Change) followsContents(parents map[string]bool) bool {
	return c.IsDir() && c.Old.exists() != c.New.exists() && parents[c.name()]
}

// parentDirs returns every directory above a changed path.
func (c Changes) parentDirs() map[string]bool {
	parents := map[string]bool{}
	for _, change := range c {
		for dir := path.Dir(change.name()); dir != "." && !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	return parents
}

// Split separates the changes to the paths that match from the rest. Each part can be applied without the other: a new
// directory goes with the first file that needs it, and a deleted directory goes with the last file that was in it.
func (c Changes) Split(match func(name string, isDir bool) bool) (selected, rest Changes) {
	var matching, others Changes
	for _, change := range c.Leaves() {
		if match(change.name(), change.IsDir()) {
			matching = append(matching, change)
		} else {
			others = append(others, change)
		}
	}
	aboveMatching := matching.parentDirs()
	aboveOthers := others.parentDirs()
	isSelected := func(change Change) bool {
		name := change.name()
		switch hasContents := aboveMatching[name] || aboveOthers[name]; {
		case aboveMatching[name] && change.New.isDir() && !change.Old.isDir():
			return true
		case hasContents && change.IsDir() && !change.Old.exists():
			return false
		case hasContents && change.IsDir() && !change.New.exists():
			return !aboveOthers[name]
		}
		return match(name, change.IsDir())
	}
	for _, change := range c {
		if isSelected(change) {
			selected = append(selected, change)
		} else {
			rest = append(rest, change)
		}
	}
	return selected, rest
}

// Without returns the changes whose paths have no change in others.
func (c Changes) Without(others Changes) Changes {
	return slices.DeleteFunc(slices.Clone(c), func(change Change) bool {
		_, found := others.find(change.name())
		return found
	})
}
