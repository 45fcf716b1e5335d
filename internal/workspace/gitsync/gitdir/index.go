package gitdir

import (
	"bytes"
	"encoding/hex"
	"maps"
	"slices"
)

// The modes that an index entry can have.
const (
	ModeFile       = 0o100644
	ModeExecutable = 0o100755
	ModeSymlink    = 0o120000
	ModeGitlink    = 0o160000
)

// Entry is what an index records about a path, without the cached file attributes. The zero value means no entry.
type Entry struct {
	Mode         uint32
	OID          string
	IntentToAdd  bool
	SkipWorktree bool
}

// Stages holds a path's entries by stage number: the normal entry at 0, or else the common ancestor, ours and theirs of
// a conflict at 1 to 3. A nil *Stages stands for a path that is not in the index, and is valid for every method.
type Stages [4]Entry

// Equal reports whether both have the same entries. It ignores skip-worktree: that flag hides a file's changes from the
// user, so a sandbox must not be able to set it on the host.
func (s *Stages) Equal(other *Stages) bool {
	if s == nil || other == nil {
		return s == other
	}
	adjusted := *s
	adjusted[0].SkipWorktree = other[0].SkipWorktree
	return adjusted == *other
}

// IsConflict reports whether the path is unmerged.
func (s *Stages) IsConflict() bool { return s != nil && s[0].OID == "" }

// IsGitlink reports whether the path is a submodule in any stage.
func (s *Stages) IsGitlink() bool {
	return s != nil && slices.ContainsFunc(s[:], func(e Entry) bool { return e.Mode == ModeGitlink })
}

// HasInvalidMode reports whether any stage has a mode that git would not write.
func (s *Stages) HasInvalidMode() bool {
	valid := []uint32{ModeFile, ModeExecutable, ModeSymlink, ModeGitlink}
	return s != nil && slices.ContainsFunc(s[:], func(e Entry) bool {
		return e.OID != "" && !slices.Contains(valid, e.Mode)
	})
}

// Index maps paths to their entries.
type Index map[string]*Stages

// ParseIndex parses an index file. After an error, the result holds the entries that precede the fault.
func ParseIndex(data []byte, hashSize int) (Index, error) {
	index := Index{}
	err := scanIndex(data, hashSize, func(e rawEntry) {
		path := string(e.path)
		if index[path] == nil {
			index[path] = &Stages{}
		}
		index[path][e.stage()] = Entry{
			Mode:         e.mode,
			OID:          hex.EncodeToString(e.oid),
			IntentToAdd:  e.extendedFlags&flagIntentToAdd != 0,
			SkipWorktree: e.extendedFlags&flagSkipWorktree != 0,
		}
	})
	return index, err
}

// CheckIndex returns the error that ParseIndex would return, without storing the entries.
func CheckIndex(data []byte, hashSize int) error {
	return scanIndex(data, hashSize, func(rawEntry) {})
}

// IndexPaths returns the paths in an index file, or only those of submodules. Of a damaged index, it returns the paths
// that precede the fault.
func IndexPaths(data []byte, hashSize int, onlyGitlinks bool) []string {
	var paths []string
	_ = scanIndex(data, hashSize, func(e rawEntry) {
		if onlyGitlinks && e.mode != ModeGitlink {
			return
		}
		isFurtherStage := len(paths) > 0 && paths[len(paths)-1] == string(e.path)
		if !isFurtherStage {
			paths = append(paths, string(e.path))
		}
	})
	return paths
}

// FirstIndexPaths returns the paths of an index file's first entries. It is much quicker than IndexPaths on a large
// index, because it does not copy the other paths.
func FirstIndexPaths(data []byte, hashSize, count int) []string {
	var paths []string
	_ = scanIndex(data, hashSize, func(e rawEntry) {
		if len(paths) < count {
			paths = append(paths, string(e.path))
		}
	})
	return paths
}

// SameIndex reports whether two index files are identical, or differ only in what Stages.Equal ignores.
func SameIndex(a, b []byte, hashSize int) bool {
	if bytes.Equal(a, b) {
		return true
	}
	first, err := ParseIndex(a, hashSize)
	if err != nil {
		return false
	}
	second, err := ParseIndex(b, hashSize)
	if err != nil {
		return false
	}
	return maps.EqualFunc(first, second, (*Stages).Equal)
}
