package gitsync

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// PinPrefix starts every pin. A pin is a temporary ref whose only purpose is to protect objects from `git gc`.
const PinPrefix = "refs/parallel-cc/pins/"

// maxPins limits the refs that one sandbox adds to a repository.
const maxPins = 200

// These are the delays of PinLater. If the host's objects are retained, the work is safe without pins, and they only
// keep git working in the sandbox after a `git gc` on the host.
const (
	pinDelay         = time.Second
	retainedPinDelay = 30 * time.Second
)

// delayedPinFile, in Repo.Dir, holds the prefix of the pins that PinLater created, which the stored Repo does not name.
const delayedPinFile = "pinned"

// Pin creates pins for the baseline's HEAD, stashes and refs, on which the sandbox's work may build. It ignores errors,
// because a run works without pins.
func (r *Repo) Pin(ctx context.Context) {
	r.endDelayedPin()
	if len(r.RescuedRefs) > 0 {
		// The pending refs protect the work already.
		r.Unpin(ctx)
		return
	}
	if r.PinRefPrefix == "" {
		return
	}
	baseline, err := gitdir.ReadState(r.baselineDir())
	if err != nil {
		return
	}
	setPins(context.WithoutCancel(ctx), r.withCommonGitDir().git(), r.PinRefPrefix, objectsToPin(baseline))
}

// Unpin removes the pins. It works even if this worktree no longer exists, as long as the repository does.
func (r *Repo) Unpin(ctx context.Context) {
	r.endDelayedPin()
	if r.PinRefPrefix == "" {
		return
	}
	setPins(context.WithoutCancel(ctx), r.withCommonGitDir().git(), r.PinRefPrefix, nil)
	for _, dir := range []string{r.PinRefPrefix, PinPrefix, pendingPrefix} {
		_ = os.Remove(filepath.Join(r.CommonDir, dir)) // This fails unless the directory is empty.
	}
}

// PinLater pins the baseline below prefix after a delay, so that a short run never writes to the repository. Pin and
// Unpin cancel it.
func (r *Repo) PinLater(ctx context.Context, prefix string) {
	delay := pinDelay
	if r.objectsRetained {
		delay = retainedPinDelay
	}
	// The timer's goroutine works on a copy, because the run goes on using r.
	snapshot := *r
	snapshot.PinRefPrefix = prefix
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		// The prefix is recorded first, so that a kill cannot leave pins that nothing knows about.
		if err := fsutil.WriteAtomic(filepath.Join(snapshot.Dir, delayedPinFile), []byte(prefix), 0o600); err != nil {
			return
		}
		snapshot.Pin(ctx)
	})
	r.cancelDelayedPin = func() {
		if !timer.Stop() {
			<-done
		}
	}
}

// endDelayedPin cancels PinLater, and adopts any pins that it has created, in this process or in one that was killed.
func (r *Repo) endDelayedPin() {
	if r.cancelDelayedPin != nil {
		r.cancelDelayedPin()
		r.cancelDelayedPin = nil
	}
	if r.PinRefPrefix == "" {
		r.PinRefPrefix = gitdir.ReadFile(r.Dir, delayedPinFile)
	}
}

// objectsToPin returns up to maxPins different objects, and prefers those on which work is most likely to build.
func objectsToPin(baseline *gitdir.State) []string {
	var oids []string
	add := func(oid string) {
		if oid != "" && len(oids) < maxPins && !slices.Contains(oids, oid) {
			oids = append(oids, oid)
		}
	}
	add(baseline.Head.Commit)
	for _, stash := range baseline.Stashes {
		add(stash.To)
	}
	names := sortedKeys(baseline.Refs)
	for _, prefix := range []string{gitdir.BranchPrefix, remoteRefPrefix, tagPrefix} {
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				add(baseline.Refs[name])
			}
		}
	}
	return oids
}

// setPins creates and deletes refs below prefix until there is exactly one for each object.
func setPins(ctx context.Context, git Git, prefix string, oids []string) {
	listing, _ := git.Run(ctx, "for-each-ref", "--format=%(refname)", prefix)
	stale := strings.Fields(listing)
	var commands []string
	for _, oid := range oids {
		pin := prefix + "/" + oid
		if i := slices.Index(stale, pin); i >= 0 {
			stale = slices.Delete(stale, i, i+1)
			continue
		}
		commands = append(commands, "update "+pin+" "+oid)
	}
	for _, pin := range stale {
		commands = append(commands, "delete "+pin)
	}
	if len(commands) > 0 {
		_, _ = git.RunWithInput(ctx, joinLines(commands), "update-ref", "--stdin")
	}
}
