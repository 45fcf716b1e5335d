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

// These are the delays of CreateLater. If the host's objects are retained, the work is safe without pins, and they only
// keep git working in the sandbox after a `git gc` on the host.
const (
	pinDelay         = time.Second
	retainedPinDelay = 30 * time.Second
)

// delayedPinFile, in Repo.Dir, holds the prefix of the pins that CreateLater created, which the stored Repo does not
// name.
const delayedPinFile = "pinned"

// Pins manages the pins of one sandbox. Its state is in the Repo, so that it is stored with the session.
type Pins struct{ repo *Repo }

// Pins returns the pins of this sandbox.
func (r *Repo) Pins() Pins { return Pins{repo: r} }

// Update creates pins for the baseline's HEAD, stashes and refs, on which the sandbox's work may build. It ignores
// errors, because a run works without pins.
func (p Pins) Update(ctx context.Context) {
	p.endDelay()
	if len(p.repo.RescuedRefs) > 0 {
		// The pending refs protect the work already.
		p.Remove(ctx)
		return
	}
	if p.repo.PinRefPrefix == "" {
		return
	}
	baseline, err := gitdir.ReadState(p.repo.Baseline().dir())
	if err != nil {
		return
	}
	setPins(context.WithoutCancel(ctx), p.repo.withCommonGitDir().git(), p.repo.PinRefPrefix, objectsToPin(baseline))
}

// Remove removes the pins. It works even if this worktree no longer exists, as long as the repository does.
func (p Pins) Remove(ctx context.Context) {
	p.endDelay()
	if p.repo.PinRefPrefix == "" {
		return
	}
	setPins(context.WithoutCancel(ctx), p.repo.withCommonGitDir().git(), p.repo.PinRefPrefix, nil)
	for _, dir := range []string{p.repo.PinRefPrefix, PinPrefix, pendingPrefix} {
		_ = os.Remove(filepath.Join(p.repo.CommonDir, dir)) // This fails unless the directory is empty.
	}
}

// CreateLater pins the baseline below prefix after a delay, so that a short run never writes to the repository.
// Update and Remove cancel it.
func (p Pins) CreateLater(ctx context.Context, prefix string) {
	delay := pinDelay
	if p.repo.objectsRetained {
		delay = retainedPinDelay
	}
	// The timer's goroutine works on a copy, because the run goes on using the Repo.
	snapshot := *p.repo
	snapshot.PinRefPrefix = prefix
	done := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(done)
		// The prefix is recorded first, so that a kill cannot leave pins that nothing knows about.
		if err := fsutil.WriteAtomic(filepath.Join(snapshot.Dir, delayedPinFile), []byte(prefix), 0o600); err != nil {
			return
		}
		snapshot.Pins().Update(ctx)
	})
	p.repo.cancelDelayedPin = func() {
		if !timer.Stop() {
			<-done
		}
	}
}

// endDelay cancels CreateLater, and adopts any pins that it has created, in this process or in one that was killed.
func (p Pins) endDelay() {
	if p.repo.cancelDelayedPin != nil {
		p.repo.cancelDelayedPin()
		p.repo.cancelDelayedPin = nil
	}
	if p.repo.PinRefPrefix == "" {
		p.repo.PinRefPrefix = gitdir.ReadFile(p.repo.Dir, delayedPinFile)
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
