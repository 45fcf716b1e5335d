package commit

import (
	"context"
	"path"
	"slices"
	"strings"
)

// baseline is the state of the checkout before the command ran.
type baseline struct {
	// files holds the user's uncommitted changes on disk.
	files changes
	// staged holds the user's uncommitted changes in the index.
	staged changes
	// ignored holds the files and directories that git ignored. They stay off the branch even if the command changes
	// a .gitignore.
	ignored map[string]bool
	// tips holds the commits of all branches, tags and remote-tracking branches.
	tips []string
	// takenAt is when the baseline was read, in Unix seconds, by the clock that dates the sandbox's files.
	takenAt int64
}

// readBaseline reads the current state of the checkout. It does not read the untracked files that isSecret names.
func readBaseline(ctx context.Context, r repo, isSecret func(string) bool) (baseline, error) {
	untracked, err := r.listUntracked(ctx)
	if err != nil {
		return baseline{}, err
	}
	untracked = slices.DeleteFunc(untracked, func(name string) bool { return isNestedRepo(name) || isSecret(name) })
	files, err := r.readWorkTree(ctx, nil, untracked)
	if err != nil {
		return baseline{}, err
	}
	staged, err := r.readIndex(ctx)
	if err != nil {
		return baseline{}, err
	}
	ignored, err := r.listIgnored(ctx)
	if err != nil {
		return baseline{}, err
	}
	// The scratch index has just been written, so its modification time is the sandbox's current time.
	times, err := r.modificationTimes(ctx, []string{r.scratchIndexPath()})
	if err != nil {
		return baseline{}, err
	}
	tips, err := r.run(ctx, "rev-parse", "--branches", "--tags", "--remotes")
	if err != nil {
		return baseline{}, err
	}
	return baseline{files: files, staged: staged, ignored: ignored, tips: strings.Fields(tips), takenAt: times[0]}, nil
}

// wasIgnored reports whether git ignored a path or a directory above it.
func (b baseline) wasIgnored(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if b.ignored[name] {
			return true
		}
	}
	return false
}

// wasUncommitted reports whether the user had changed a path, on disk or in the index.
func (b baseline) wasUncommitted(name string) bool {
	_, changed := b.files[name]
	_, staged := b.staged[name]
	return changed || staged
}

// hadNoUserFile reports whether the user had neither an uncommitted change nor an ignored file at a path.
func (b baseline) hadNoUserFile(name string) bool {
	return !b.wasUncommitted(name) && !b.wasIgnored(name)
}

// hadUntrackedContent reports whether a file had content on disk, but was neither in the base nor in the index.
func (b baseline) hadUntrackedContent(name string) bool {
	c, changed := b.files[name]
	_, staged := b.staged[name]
	return changed && !staged && c.isAddition() && c.current.hasContent()
}

// onDisk returns the entry that a path had on disk, given its entry in the base.
func (b baseline) onDisk(name string, base entry) entry { return b.files.entryOr(name, base) }

// inIndex returns the entry that a path had in the index, given its entry in the base.
func (b baseline) inIndex(name string, base entry) entry { return b.staged.entryOr(name, base) }
