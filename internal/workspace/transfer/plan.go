package transfer

import (
	"io/fs"
	"slices"
	"time"

	"parallel-cc/internal/tunnel"
)

// Target is a host directory to apply changes to, and the rules for applying them.
type Target struct {
	Dir string
	// Since is the time at which the sandbox got its copy of the directory.
	Since time.Time
	// Guarded returns why the user must review a change to a path before it is applied, or "". It may be nil.
	Guarded func(path string) string
	// Obeyed reports whether git runs a file, or reads configuration from it, through any hard link. It may be nil.
	Obeyed func(fs.FileInfo) bool
	// Delivered holds the files that earlier runs added. If such a file has not changed since, it may be replaced even
	// though this sandbox never saw it.
	Delivered Manifest
	// Overwrite replaces any existing file or symbolic link, as cp does.
	Overwrite bool
	// Force is the suffix for backups. If it is not empty, every change is applied despite conflicts, and the host's
	// side of each conflict is kept under its name plus this suffix.
	Force string
}

func (t Target) forced() bool { return t.Force != "" }

// open returns a tree that can enter the user's unreadable directories, as the sandbox could. With Overwrite the tree
// cannot, since cp could not.
func (t Target) open(access fs.FileMode) (*tree, error) {
	if t.Overwrite {
		return openTree(t.Dir, existingAccess)
	}
	return openTree(t.Dir, access)
}

// pathReviewReason returns why the user must review any change to a path, or "".
func (t Target) pathReviewReason(name string) string {
	if t.Guarded == nil {
		return ""
	}
	return t.Guarded(name)
}

// Conflict describes a change that cannot be applied without the user's decision.
type Conflict struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Blocking means that both sides changed the path, so all changes stay pending. Otherwise only this one does.
	Blocking bool `json:"blocking"`
}

// IsBlocking returns c.Blocking, in a form that suits slices.ContainsFunc.
func (c Conflict) IsBlocking() bool { return c.Blocking }

// Plan says which changes will be applied to a Target, and which will stay pending.
type Plan struct {
	Conflicts []Conflict
	// Held are the changes that Apply will leave pending.
	Held Changes
	// GitDirPaths are the paths of the conflicts that would create a git directory, or change the hooks or the
	// configuration of a git directory.
	GitDirPaths []string

	target  Target
	changes Changes
	// steps are the changes that Apply makes, sorted by path.
	steps []step
	// touches are the changes whose files need only a new modification time.
	touches []step
	// applied holds the paths of the steps that Apply has completed.
	applied map[tunnel.Raw]bool
}

// step is a change to apply, with what the planner found on the host.
type step struct {
	Change
	// existing is the file that was at the path when the plan was made, or nil.
	existing fs.FileInfo
	// backUp means that the existing file is the user's side of a conflict, and must be kept under another name.
	backUp bool
	// metadata is the metadata of a host file that the new file is to take over, or nil.
	metadata *metadata
}

// replacesDirectly reports whether the new file can take the existing file's place without that being removed first.
func (s step) replacesDirectly() bool {
	return s.existing != nil && !s.backUp && s.New.exists() && s.existing.IsDir() == s.New.isDir()
}

// Blocked reports whether a conflict prevents all the changes from being applied.
func (p *Plan) Blocked() bool {
	return !p.target.forced() && slices.ContainsFunc(p.Conflicts, Conflict.IsBlocking)
}

// Count returns how many files and symbolic links Apply writes or deletes.
func (p *Plan) Count() int {
	count := 0
	for _, s := range p.steps {
		affected := s.New
		if !s.New.exists() {
			affected = s.Old
		}
		if !affected.isDir() {
			count++
		}
	}
	return count
}

// BackedUp returns the paths at which Apply renames the user's file, because the plan is forced.
func (p *Plan) BackedUp() []string {
	var paths []string
	for _, s := range p.steps {
		if s.backUp {
			paths = append(paths, string(s.Path))
		}
	}
	return paths
}

// Remaining returns the changes that a failed Apply has not made.
func (p *Plan) Remaining() Changes {
	return slices.DeleteFunc(slices.Clone(p.changes), func(c Change) bool { return p.applied[c.Path] })
}

// Deliver records in manifest the new files that Apply has added, and reports whether there were any.
func (p *Plan) Deliver(manifest Manifest) bool {
	added := false
	for _, s := range p.steps {
		if p.applied[s.Path] && !s.Old.exists() && s.New.Hash != "" {
			manifest[s.name()] = &Sent{State: s.New}
			added = true
		}
	}
	return added
}
