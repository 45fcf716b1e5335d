package gitdir

import "strings"

const (
	// BranchPrefix starts the ref of every branch.
	BranchPrefix = "refs/heads/"
	// StashRef is the ref whose reflog is the list of stashes.
	StashRef = "refs/stash"
	// WorktreeHeadPrefix starts the made-up refs under which a State lists the commits that only the detached HEAD of a
	// linked worktree names.
	WorktreeHeadPrefix = "refs/worktrees/"
)

const maxRefNameLength = 1000

// IsRefName reports whether name is below refs/, is of reasonable length, and would pass `git check-ref-format`.
func IsRefName(name string) bool {
	if !strings.HasPrefix(name, "refs/") || len(name) > maxRefNameLength || strings.HasSuffix(name, ".") {
		return false
	}
	if strings.Contains(name, "..") || strings.Contains(name, "@{") || strings.ContainsFunc(name, isForbiddenInRef) {
		return false
	}
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element[0] == '.' || strings.HasSuffix(element, ".lock") {
			return false
		}
	}
	return true
}

func isForbiddenInRef(r rune) bool {
	return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r)
}

// IsBranch reports whether ref is a branch.
func IsBranch(ref string) bool { return strings.HasPrefix(ref, BranchPrefix) }

// IsPerWorktree reports whether git keeps ref separately for each worktree.
func IsPerWorktree(ref string) bool {
	return strings.HasPrefix(ref, "refs/bisect/") ||
		strings.HasPrefix(ref, "refs/worktree/") ||
		strings.HasPrefix(ref, "refs/rewritten/")
}

// ShortName returns ref as messages show it: "main" for a branch, and "tags/v1" for any other ref.
func ShortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, BranchPrefix), "refs/")
}

// Head is the value of HEAD.
type Head struct {
	// Branch is the full name of the branch that is checked out. It is empty if HEAD is detached.
	Branch string
	// Commit is empty if the branch has no commits yet.
	Commit string
}

// IsDetached reports whether HEAD names a commit directly.
func (h Head) IsDetached() bool { return h.Branch == "" && h.Commit != "" }

// String returns the line that the file HEAD holds.
func (h Head) String() string {
	if h.Branch != "" {
		return "ref: " + h.Branch
	}
	return h.Commit
}

// ParseHead parses the line in the file HEAD, and looks up the commit of a branch in refs. It reports whether the line
// is a valid branch or object ID.
func ParseHead(line string, refs map[string]string) (Head, bool) {
	if branch, isSymbolic := strings.CutPrefix(line, "ref: "); isSymbolic {
		return Head{Branch: branch, Commit: refs[branch]}, IsRefName(branch) && IsBranch(branch)
	}
	return Head{Commit: line}, IsOID(line)
}
