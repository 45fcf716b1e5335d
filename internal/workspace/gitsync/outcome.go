package gitsync

import (
	"errors"
	"fmt"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// ImportResult is what an import has to tell the user.
type ImportResult struct {
	// PendingRefs lists the work that could not be put where the sandbox had it.
	PendingRefs []PendingRef
	// Warnings are warnings about what was not imported, or was imported differently.
	Warnings []string
	// Restaged holds the paths whose entries in the host's index changed.
	Restaged []string
	// Commits are the new commits on branches and on HEAD, newest first.
	Commits []Commit
	// nextBaseline is the private directory as the import found it, or nil if there was nothing to import.
	nextBaseline *gitdir.State
}

// Commit is a commit that a sandbox made. The subject is untrusted text.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// report collects the outcome and the errors of an import. An import goes on after most errors, so that one bad ref
// does not hold back the rest of the work.
type report struct {
	// repoPath is the repository's path within the checkout.
	repoPath string
	outcome  ImportResult
	errs     []error
}

// notef adds a warning, which names the repository if that is a submodule.
func (r *report) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if r.repoPath != "." {
		note = "in " + r.repoPath + ", " + note
	}
	r.outcome.Warnings = append(r.outcome.Warnings, note)
}

// addError records err, which may be nil.
func (r *report) addError(err error) { r.errs = append(r.errs, err) }

func (r *report) err() error { return errors.Join(r.errs...) }
