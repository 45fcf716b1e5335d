package gitsync

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// PinPrefix starts the refs that only keep objects from `git gc`, for a while.
const PinPrefix = "refs/parallel-cc/pins/"

// maxPins bounds the refs that one sandbox adds to a repository.
const maxPins = 200

// Pin makes a ref below Pinned for the baseline's HEAD, stashes and branches,
// on which the sandbox may build. Without them a run still works.
func (r *Repo) Pin(ctx context.Context) {
	base, err := readState(r.baseline())
	if err != nil || r.Pinned == "" {
		return
	}
	tips := []string{base.head.commit}
	for _, stash := range base.stashes {
		tips = append(tips, stash.to)
	}
	for _, name := range slices.Sorted(maps.Keys(base.refs)) {
		if strings.HasPrefix(name, "refs/heads/") {
			tips = append(tips, base.refs[name])
		}
	}
	r.setPins(ctx, tips)
}

// Unpin undoes Pin, unless the repository is gone.
func (r *Repo) Unpin(ctx context.Context) {
	if r.Pinned != "" {
		r.setPins(ctx, nil)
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
