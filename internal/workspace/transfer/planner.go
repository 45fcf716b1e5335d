package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"

	"parallel-cc/internal/tunnel"
)

// Plan compares the changes with the files that the target has now. It writes nothing.
func (c Changes) Plan(target Target) (*Plan, error) {
	t, err := target.open(readAccess)
	if err != nil {
		return nil, err
	}
	defer t.close()

	plan := &Plan{target: target, changes: c, applied: map[tunnel.Raw]bool{}}
	p := planner{
		plan:      plan,
		tree:      t,
		acls:      newDefaultACLs(t),
		conflicts: newConflictFinder(target, t, c),
		pending:   map[string]bool{},
	}
	for _, change := range c {
		if err := p.planChange(change); err != nil {
			return nil, fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	if plan.Blocked() {
		plan.Held = c
		plan.steps = nil
		plan.touches = nil
	}
	return plan, nil
}

// planner builds a Plan, one change at a time.
type planner struct {
	plan      *Plan
	tree      *tree
	acls      defaultACLs
	conflicts conflictFinder
	// pending holds the paths of the changes so far that will not be applied.
	pending map[string]bool
}

func (p planner) planChange(change Change) error {
	name := change.name()
	if !isWritablePath(name) {
		return errors.New("a sandbox is not allowed to write to this path")
	}
	if change.TimeOnly() {
		p.planTimeOnly(change)
		return nil
	}
	if p.pending[path.Dir(name)] {
		p.leavePending(change)
		return nil
	}

	current, err := p.tree.inspect(name)
	if err != nil {
		return err
	}
	adjusted := p.withHostModes(change, current.State)
	// If both sides created a directory or changed its mode, the host's mode stays.
	keepsHostDir := current.isDir() && adjusted.New.isDir() && current.State != adjusted.Old
	if current.State == adjusted.New || keepsHostDir {
		p.addTouch(adjusted, current.info)
		return nil
	}

	conflict, isConflict := p.conflicts.find(adjusted, current)
	if !isConflict {
		p.addStep(step{Change: adjusted, existing: current.info})
		return nil
	}
	p.addConflict(conflict)
	if !p.plan.target.forced() {
		p.leavePending(change)
		return nil
	}
	backUp := current.exists() && (current.State != adjusted.Old || current.isDir())
	p.addStep(step{Change: adjusted, existing: current.info, backUp: backUp})
	return nil
}

// planTimeOnly plans a new modification time if the host's file has the same content. It ignores errors, because a time
// is not worth holding other changes back.
func (p planner) planTimeOnly(change Change) {
	current, err := p.tree.inspect(change.name())
	if err != nil {
		return
	}
	if current.Kind == change.New.Kind && current.Hash == change.New.Hash {
		p.addTouch(change, current.info)
	}
}

// withHostModes gives a change the modes that its file would have had in a bind-mounted workspace.
func (p planner) withHostModes(change Change, current State) Change {
	name := change.name()
	switch {
	case runtime.GOOS == "windows" && change.New.exists():
		change.New.Mode = newState(change.New.Kind, windowsMode).Mode
	case !change.Old.exists() && change.Origin == "":
		change.New = p.acls.apply(name, change.New)
	case current != change.Old && current == p.acls.apply(name, change.Old):
		// The host's mode differs only because an earlier sync applied the default ACL.
		change.Old = current
		change.New = p.acls.apply(name, change.New)
	}
	return change
}

func (p planner) addStep(s step) {
	source := cmp.Or(s.Origin, s.Path)
	// A directory that stays at its path is not recreated, and so keeps its own metadata.
	isSameDir := s.New.isDir() && source == s.Path
	if s.New.exists() && !isSameDir {
		s.metadata = readMetadata(p.tree, string(source), s.New.Kind)
	}
	if s.LinkTo != "" && !p.conflicts.mayHardLinkTo(string(s.LinkTo)) {
		s.LinkTo = ""
	}
	p.plan.steps = append(p.plan.steps, s)
}

// addTouch plans a new modification time for a file that needs no other change. If the file was touched on the host as
// well, the later time wins.
func (p planner) addTouch(change Change, existing fs.FileInfo) {
	if existing == nil || change.New.Kind == tunnel.Symlink || change.Modified.IsZero() {
		return
	}
	if existing.ModTime().Before(change.Modified) || sameModTime(existing.ModTime(), change.Previous) {
		p.plan.touches = append(p.plan.touches, step{Change: change, existing: existing})
	}
}

func (p planner) addConflict(conflict Conflict) {
	p.plan.Conflicts = append(p.plan.Conflicts, conflict)
	if p.conflicts.gitDirReasons[conflict.Path] != "" {
		p.plan.GitDirPaths = append(p.plan.GitDirPaths, conflict.Path)
	}
}

func (p planner) leavePending(change Change) {
	p.pending[change.name()] = true
	p.plan.Held = append(p.plan.Held, change)
}
