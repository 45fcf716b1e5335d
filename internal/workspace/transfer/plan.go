package transfer

import (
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
	// Delivered holds the hashes of files that earlier runs added. One that is
	// unchanged since may be replaced, although this sandbox never saw it.
	Delivered Manifest
	// Overwrite replaces any file or link that is there, as cp does.
	Overwrite bool
	// Force, if set, applies everything. The host's side of each conflict is
	// kept beside it, under a name with this suffix.
	Force string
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
	Held   Changes
	target Target
	steps  []step
}

// step is a change to make, with what it was decided against.
type step struct {
	Change
	found fs.FileInfo
	// displace means that what is there is the user's, and must be kept.
	displace bool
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
}

// Plan looks at the target, and changes nothing.
func (c Changes) Plan(target Target) (*Plan, error) {
	t, err := openTree(target.Dir)
	if err != nil {
		return nil, err
	}
	defer t.close()
	p := planner{Plan: &Plan{target: target}, tree: t, changes: make(map[string]Change, len(c)), held: map[string]bool{}}
	for _, change := range c {
		p.changes[string(change.Path)] = change
	}
	for _, change := range c {
		if err := p.judge(change); err != nil {
			return nil, fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	if p.Blocked() {
		p.Held, p.steps = c, nil
	}
	return p.Plan, nil
}

func (p planner) judge(change Change) error {
	name := string(change.Path)
	if !fsutil.IsPlainPath(name) || fsutil.GitPrefix(name) != "" {
		return errors.New("no change may have this name")
	}
	if p.held[path.Dir(name)] {
		p.held[name], p.Held = true, append(p.Held, change)
		return nil
	}
	now, info, err := p.tree.state(name)
	if runtime.GOOS == "windows" && change.New.exists() {
		change.New.Mode = modeOf(change.New.Kind, 0o755)
	}
	bothDirs := now.Kind == tunnel.Directory && change.New.Kind == tunnel.Directory
	if err != nil || now == change.New || (bothDirs && now != change.Old) {
		return err
	}
	conflict := p.conflict(change, now, info)
	if conflict.Reason != "" {
		conflict.Path = name
		p.Conflicts = append(p.Conflicts, conflict)
	}
	if conflict.Reason != "" && p.target.Force == "" {
		p.held[name], p.Held = true, append(p.Held, change)
	} else {
		p.steps = append(p.steps, step{change, info, conflict.Reason != "" && info != nil && (now != change.Old || info.IsDir())})
	}
	return nil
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
	case !change.Old.exists() && info.ModTime().Before(p.target.Since):
		return Conflict{Reason: "the sandbox never saw the one that is here"}
	default:
		return Conflict{Reason: "it changed here too", Blocking: true}
	}
	if p.target.Guarded != nil && change.New.Kind != tunnel.Directory {
		return Conflict{Reason: p.target.Guarded(name)}
	}
	return Conflict{}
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
