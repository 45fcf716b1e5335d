package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Target is a directory to apply changes to, and the rules for it.
type Target struct {
	Dir string
	// Since is when the sandbox got its copy.
	Since time.Time
	// Guarded returns why a path needs the user's own eyes first, or "".
	Guarded func(path string) string
	// Obeyed reports whether git runs or obeys a file under any of its names.
	Obeyed func(fs.FileInfo) bool
	// Delivered holds the hashes of files that earlier runs added. One that is
	// unchanged since may be replaced, although this sandbox never saw it.
	Delivered Manifest
	// Overwrite replaces any file or link that is there, as cp does.
	Overwrite bool
	// Force, if set, applies everything. The host's side of each conflict is
	// kept beside it, under a name with this suffix.
	Force string
}

// open gets through locked directories as the sandbox did, but not for Overwrite, since cp would not.
func (t Target) open(access fs.FileMode) (*tree, error) {
	if t.Overwrite {
		return openTree(t.Dir)
	}
	return openTreeGranting(t.Dir, access)
}

// Conflict is a change that cannot simply be applied.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Blocking means that both sides changed the path, and so all changes wait.
	// Otherwise only this one does.
	Blocking bool `json:"blocking"`
}

// IsBlocking is for searching a list.
func (c Conflict) IsBlocking() bool { return c.Blocking }

// Plan is the verdict on each change.
type Plan struct {
	Conflicts []Conflict
	// Held is what Apply will leave for later.
	Held Changes
	// GitDirPaths are those among Conflicts that make a git directory, or change what git obeys in one.
	GitDirPaths []string

	target  Target
	changes Changes
	steps   []step
	// touches are files that need no more than a new time.
	touches []step
	// applied holds the paths of the steps that Apply has completed.
	applied map[tunnel.Raw]bool
}

// step is a change to make, with what it was decided against.
type step struct {
	Change
	found fs.FileInfo
	// displace means that what is there is the user's, and must be kept.
	displace bool
	// kept is the metadata of the host's file that the new one takes over, or nil.
	kept *metadata
}

// Blocked reports whether nothing will be applied.
func (p *Plan) Blocked() bool {
	return p.target.Force == "" && slices.ContainsFunc(p.Conflicts, Conflict.IsBlocking)
}

// Count is how many files and links Apply changes.
func (p *Plan) Count() (n int) {
	for _, s := range p.steps {
		if (s.New.exists() && s.New.Kind != tunnel.Directory) || (!s.New.exists() && s.Old.Kind != tunnel.Directory) {
			n++
		}
	}
	return n
}

// planner compares each change with the host as it is now.
type planner struct {
	*Plan
	tree    *tree
	changes map[string]Change
	held    map[string]bool
	// gitDirs holds why a change must wait, for those that concern a git directory.
	gitDirs map[string]string
}

// Plan looks at the target, and changes nothing.
func (c Changes) Plan(target Target) (*Plan, error) {
	t, err := target.open(readAccess)
	if err != nil {
		return nil, err
	}
	defer t.close()
	plan := &Plan{target: target, changes: c, applied: map[tunnel.Raw]bool{}}
	p := planner{Plan: plan, gitDirs: c.gitDirChanges(t), tree: t, changes: make(map[string]Change, len(c)), held: map[string]bool{}}
	for _, change := range c {
		p.changes[string(change.Path)] = change
	}
	for _, change := range c {
		if err := p.judge(change); err != nil {
			return nil, fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	if p.Blocked() {
		p.Held, p.steps, p.touches = c, nil, nil
	}
	return p.Plan, nil
}

func (p planner) judge(change Change) error {
	name := string(change.Path)
	if !fsutil.IsPlainPath(name) || fsutil.GitPrefix(name) != "" {
		return errors.New("no change may have this name")
	}
	if change.TimeOnly() {
		now, info, err := p.tree.state(name)
		if err == nil && now.Kind == change.New.Kind && now.Hash == change.New.Hash {
			p.addTouch(change, info)
		}
		return nil //nolint:nilerr // a time is not worth holding other changes back
	}
	if p.held[path.Dir(name)] {
		p.hold(change)
		return nil
	}
	now, info, err := p.tree.state(name)
	if err != nil {
		return err
	}
	local := p.withHostModes(change, now)
	bothDirs := now.Kind == tunnel.Directory && local.New.Kind == tunnel.Directory
	if now == local.New || (bothDirs && now != local.Old) {
		p.addTouch(local, info)
		return nil
	}
	conflict := p.conflict(local, now, info)
	if conflict.Reason == "" {
		p.addStep(step{Change: local, found: info})
		return nil
	}
	conflict.Path = name
	p.Conflicts = append(p.Conflicts, conflict)
	if p.gitDirs[name] != "" {
		p.GitDirPaths = append(p.GitDirPaths, name)
	}
	if p.target.Force == "" {
		p.hold(change)
		return nil
	}
	p.addStep(step{Change: local, found: info, displace: info != nil && (now != local.Old || info.IsDir())})
	return nil
}

func (p planner) hold(change Change) {
	p.held[string(change.Path)] = true
	p.Held = append(p.Held, change)
}

// withHostModes gives a change the modes that its files would have had in a mounted checkout.
func (p planner) withHostModes(change Change, now State) Change {
	name := string(change.Path)
	switch {
	case runtime.GOOS == "windows" && change.New.exists():
		change.New.Mode = modeOf(change.New.Kind, 0o755)
	case !change.Old.exists() && change.Origin == "":
		change.New = p.tree.inherit(name, change.New)
	case now != change.Old && now == p.tree.inherit(name, change.Old): // an earlier sync made it so
		change.Old = now
		change.New = p.tree.inherit(name, change.New)
	}
	return change
}

func (p planner) addStep(s step) {
	source := cmp.Or(s.Origin, s.Path)
	staysDir := s.New.Kind == tunnel.Directory && source == s.Path
	if s.New.exists() && !staysDir {
		s.kept = p.tree.metadata(string(source), s.New.Kind)
	}
	if s.LinkTo != "" && !p.mayLink(string(s.LinkTo)) {
		s.LinkTo = ""
	}
	p.steps = append(p.steps, s)
}

// mayLink refuses a second name for a file that git obeys, through which a later run could edit it unchecked.
func (p planner) mayLink(name string) bool {
	if !fsutil.IsPlainPath(name) || fsutil.GitPrefix(name) != "" || p.gitDirs[name] != "" {
		return false
	}
	if p.target.Guarded != nil && p.target.Guarded(name) != "" {
		return false
	}
	return !p.tree.controlsGit(name)
}

func (p planner) conflict(change Change, now State, info fs.FileInfo) Conflict {
	name := string(change.Path)
	delivered := p.target.Delivered[name]
	switch {
	case change.New.exists() && p.isBlocked(name):
		return Conflict{Reason: "its directory is a file or a link here", Blocking: true}
	case now.Kind == tunnel.Directory && change.Old.Kind == tunnel.Directory && !change.New.exists():
	case now.Kind == tunnel.Directory && now == change.Old && change.New.Kind != tunnel.Directory && !p.empties(name):
		return Conflict{Reason: "it is a directory here, with files that the sandbox never saw", Blocking: true}
	case p.target.Overwrite && !now.givesWayTo(change.New):
		return Conflict{Reason: "what is there is of another kind", Blocking: true}
	case p.target.Overwrite, now == change.Old, !change.Old.exists() && delivered != nil && delivered.State == now:
	case !now.exists() && change.New.exists() && change.Old.Kind != change.New.Kind: // as after an apply that was cut short
	case !change.Old.exists() && info.ModTime().Before(p.target.Since):
		return Conflict{Reason: "the sandbox never saw the one that is here"}
	default:
		return Conflict{Reason: "it changed here too", Blocking: true}
	}
	return Conflict{Reason: p.reviewReason(change, info)}
}

// reviewReason returns why the user must look at a change before it is applied, or "".
func (p planner) reviewReason(change Change, found fs.FileInfo) string {
	name := string(change.Path)
	if reason := p.gitDirs[name]; reason != "" {
		return reason
	}
	if change.New.Kind == tunnel.Directory {
		return ""
	}
	if p.target.Guarded != nil && p.target.Guarded(name) != "" {
		return p.target.Guarded(name)
	}
	if p.target.Obeyed != nil && found != nil && change.editedInPlace() && p.target.Obeyed(found) {
		return "it is a hard link to a file that your git runs or obeys"
	}
	return ""
}

// isBlocked reports whether a parent of name will not be a directory when its turn comes.
func (p planner) isBlocked(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if change, changes := p.changes[dir]; changes {
			if change.New.Kind != tunnel.Directory {
				return true
			}
		} else if info, err := p.tree.lstat(dir); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}

// empties reports whether the changes delete all that is in a directory.
func (p planner) empties(dir string) bool {
	parent, _, err := p.tree.parent(dir+"/.", false)
	if err != nil {
		return false
	}
	entries, err := fs.ReadDir(parent.FS(), ".")
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		change, changes := p.changes[dir+"/"+entry.Name()]
		return !changes || change.New.exists() || (entry.IsDir() && !p.empties(string(change.Path)))
	})
}
