package gitsync

import (
	"context"
	"maps"
	"slices"

	"parallel-cc/internal/fsutil"
)

// rejection is the reason why some of what the sandbox staged is left out of the host's index.
type rejection struct {
	reason string
	// all holds everything that was staged, to be parked.
	all map[string]*stages
}

// rejectStaged holds staged entries to the rules for commits. A rejected entry
// is replaced by what the sandbox's HEAD has, so that the rest can follow.
func (m *merger) rejectStaged(ctx context.Context) error {
	reasons := m.stagedObjections()
	if len(reasons) == 0 {
		return nil
	}
	head := m.sandbox.head.commit
	committed := map[string]*stages{}
	if m.types[head] == "commit" {
		var err error
		committed, err = m.neutral.readTree(ctx, head)
		if err != nil {
			return err
		}
	}
	all := maps.Clone(m.staged)
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		isWithheld := m.coversWithheld(name)
		switch {
		case isWithheld && committed[name] != nil: // as after a switch to an old commit that has it
			m.tainted[head] = reasons[name]
			m.addsWithheld[head] = true
			continue
		case sameStages(m.staged[name], committed[name]):
			continue
		case sameStages(m.baseIndex[name], committed[name]):
			delete(m.staged, name)
		default:
			m.staged[name] = committed[name]
		}
		if m.rejected == nil || isWithheld {
			m.rejected = &rejection{reason: reasons[name], all: all}
		}
	}
	return nil
}

// stagedObjections maps staged paths to the reason why each may be unfit for the host's index.
func (m *merger) stagedObjections() map[string]string {
	if len(m.staged) == 0 {
		return nil
	}
	index := maps.Clone(m.baseIndex)
	maps.Copy(index, m.staged)
	maps.DeleteFunc(index, func(_ string, entry *stages) bool { return entry == nil })
	gitDirs := fsutil.GitDirsAmong(slices.Collect(maps.Keys(index)))
	reasons := map[string]string{}
	for name, entry := range m.staged {
		if entry == nil {
			continue
		}
		for _, dir := range gitDirs {
			// At the top, git finds .git first.
			if _, isBelow := fsutil.Below(dir, name); isBelow && dir != "." {
				reasons[name] = gitDirReason(dir)
			}
		}
		if m.coversWithheld(name) {
			reasons[name] = withheldReason(name)
		}
	}
	return reasons
}

// parkRejected keeps all that was staged, the rejected entries included.
func (m *merger) parkRejected(ctx context.Context) error {
	parked := len(m.Parked)
	err := m.parkStaged(ctx, m.rejected.all, m.rejected.reason)
	if len(m.Parked) == parked { // an intent to add has no content to keep
		m.note("a path is not staged: %s", m.rejected.reason)
	}
	return err
}
