package workspace

import (
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync"
)

// origin identifies the directories that a sandbox was created from. Their paths are not enough, because the user can
// put another clone or a new repository at the same path.
type origin struct {
	Checkout   fsutil.Identity `json:"checkout,omitzero"`
	Repository fsutil.Identity `json:"repository,omitzero"`
}

func readOrigin(checkout string, repos []*gitsync.Repo) origin {
	o := origin{Checkout: fsutil.IdentityOf(checkout)}
	if len(repos) > 0 {
		o.Repository = fsutil.IdentityOf(repos[0].CommonDir)
	}
	return o
}

// ReplacedDirError returns the error for a directory that has replaced the one that a sandbox was created from.
func ReplacedDirError(dir string) error {
	return hint.New(dir+" has been replaced by a different directory since the sandbox was created",
		"move the original directory back")
}

// CheckOrigin fails unless the checkout and its repository still exist, and are the directories that the sandbox was
// created from.
func (r *Record) CheckOrigin() error {
	dirs := []string{r.Checkout}
	if len(r.Repos) > 0 {
		dirs = append(dirs, r.Repos[0].CommonDir)
	}
	for _, dir := range dirs {
		if !fsutil.IsDir(dir) {
			return hint.New(dir+", which the sandbox was created from, no longer exists",
				"restore the directory at that path")
		}
	}
	return r.checkNotReplaced()
}

// HasOrigin reports whether the record holds the checkout's identity. Without that, CheckOrigin cannot detect that the
// checkout was replaced.
func (r *Record) HasOrigin() bool { return r.origin.Checkout != fsutil.Identity{} }

// checkNotReplaced is CheckOrigin, except that it accepts a directory that is gone.
func (r *Record) checkNotReplaced() error {
	current := readOrigin(r.Checkout, r.Repos)
	if r.origin.Checkout.Differs(current.Checkout) {
		return ReplacedDirError(r.Checkout)
	}
	if r.origin.Repository.Differs(current.Repository) {
		return ReplacedDirError(r.Repos[0].CommonDir)
	}
	return nil
}

func (r *Record) checkoutIsReplaced() bool {
	return r.origin.Checkout.Differs(fsutil.IdentityOf(r.Checkout))
}
