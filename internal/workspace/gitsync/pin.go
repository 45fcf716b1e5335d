package gitsync

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PinPrefix starts the refs that only keep objects from `git gc`, for a while.
const PinPrefix = "refs/parallel-cc/pins/"

// maxPins bounds the refs that one sandbox adds to a repository.
const maxPins = 200

// Pin makes a ref below Pinned for the baseline's HEAD, stashes, branches and other
// refs, on which the sandbox may build. Without them a run still works.
func (r *Repo) Pin(ctx context.Context) {
	r.settleLatePin()
	if len(r.Rescued) > 0 { // the work has refs of its own
		r.Unpin(ctx)
		return
	}
	base, err := readState(r.baseline())
	if err != nil || r.Pinned == "" {
		return
	}
	tips := []string{base.head.commit}
	for _, stash := range base.stashes {
		tips = append(tips, stash.to)
	}
	for _, prefix := range []string{"refs/heads/", "refs/remotes/", "refs/tags/"} { // in the order of their claim to maxPins
		for _, name := range slices.Sorted(maps.Keys(base.refs)) {
			if strings.HasPrefix(name, prefix) {
				tips = append(tips, base.refs[name])
			}
		}
	}
	r.common().setPins(context.WithoutCancel(ctx), tips)
}

// Unpin undoes Pin, unless the repository is gone. Its worktree may be.
func (r *Repo) Unpin(ctx context.Context) {
	r.settleLatePin()
	if r.Pinned == "" {
		return
	}
	r.common().setPins(context.WithoutCancel(ctx), nil)
	for _, dir := range []string{r.Pinned, PinPrefix, parkedPrefix} {
		_ = os.Remove(filepath.Join(r.CommonDir, dir)) // only if it is empty
	}
}

func (r *Repo) setPins(ctx context.Context, tips []string) {
	listing, _ := r.host().Run(ctx, "for-each-ref", "--format=%(refname)", r.Pinned)
	stale := strings.Fields(listing)
	var commands []string
	pinned := map[string]bool{"": true}
	for _, oid := range tips {
		if pinned[oid] || len(pinned) > maxPins {
			continue
		}
		pinned[oid] = true
		if i := slices.Index(stale, r.Pinned+"/"+oid); i >= 0 {
			stale = slices.Delete(stale, i, i+1)
		} else {
			commands = append(commands, "update "+r.Pinned+"/"+oid+" "+oid)
		}
	}
	for _, name := range stale {
		commands = append(commands, "delete "+name)
	}
	if len(commands) > 0 {
		_, _ = r.host().Feed(ctx, lines(commands), "update-ref", "--stdin")
	}
}
