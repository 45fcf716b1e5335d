package workspace

import (
	"fmt"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// Origin identifies the directories that a sandbox was made from. Their paths
// do not, since the user can put another clone or a new repository in their place.
type Origin struct {
	Checkout   fsutil.Identity `json:"checkout,omitzero"`
	Repository fsutil.Identity `json:"repository,omitzero"`
}

func (w *Workspace) currentOrigin() Origin {
	origin := Origin{Checkout: fsutil.IdentityOf(w.Checkout)}
	if len(w.Repos) > 0 {
		origin.Repository = fsutil.IdentityOf(w.Repos[0].CommonDir)
	}
	return origin
}

func (w *Workspace) checkoutIsReplaced() bool {
	return w.Origin.Checkout.Differs(fsutil.IdentityOf(w.Checkout))
}

// checkNotReplaced refuses a checkout or a repository that is not the sandbox's own.
func (w *Workspace) checkNotReplaced() error {
	if w.checkoutIsReplaced() {
		return Replaced(w.Checkout)
	}
	if w.Origin.Repository.Differs(w.currentOrigin().Repository) {
		return Replaced(w.Repos[0].CommonDir)
	}
	return nil
}

// Replaced refuses to use a sandbox with a directory that has taken the place of its own.
func Replaced(dir string) error {
	return hint.New(fmt.Sprintf("%s is not the directory that the sandbox was made from: another has taken its place", dir), "put the original back")
}

// CheckOrigin fails unless the checkout and its repository are still the ones that the sandbox was made from.
func (w *Workspace) CheckOrigin() error {
	dirs := []string{w.Checkout}
	if len(w.Repos) > 0 {
		dirs = append(dirs, w.Repos[0].CommonDir)
	}
	for _, dir := range dirs {
		if !fsutil.IsDir(dir) {
			return hint.New(dir+", which the sandbox was made from, is gone", "put it back")
		}
	}
	return w.checkNotReplaced()
}

// HasIdentity reports whether CheckOrigin can tell the checkout from a replacement.
func (w *Workspace) HasIdentity() bool { return w.Origin.Checkout != fsutil.Identity{} }
