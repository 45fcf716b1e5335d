package gitdir

import (
	"maps"
	"slices"
	"strings"
)

// markerFile identifies a git directory that was written from a State. If it is missing, the directory was replaced.
const (
	markerFile = "parallel-cc"
	markerText = "This git directory belongs to a sandbox. Its changes are synced to the host when the command ends.\n"
)

// State is the part of a git directory that is synced between the host and a sandbox, apart from the objects.
type State struct {
	Head Head
	// Refs maps the name of each ref to an object ID. It holds neither the stash nor symbolic refs.
	Refs    map[string]string
	Stashes Reflog
	// Reflog is the reflog of HEAD.
	Reflog Reflog
	// MergeFiles holds those of MergeFileNames that exist.
	MergeFiles Files
	// SequencerFiles holds the files of an unfinished rebase, am or series of cherry-picks.
	SequencerFiles Files
	// CommitMessage is the content of CommitMessageFile, or nil if there is none.
	CommitMessage *string
	// Index is the content of the index file, or nil if there is none.
	Index []byte
	// Damaged means that the directory was damaged or replaced, so a missing ref need not have been deleted on purpose.
	Damaged bool
}

// MergeFileNames returns the files in which git describes a merge, cherry-pick or revert that is not yet committed.
// They hold only commit IDs or plain text, and never a command.
func MergeFileNames() []string {
	return []string{
		"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "ORIG_HEAD",
		"MERGE_AUTOSTASH", "MERGE_MODE", "MERGE_MSG", "SQUASH_MSG",
	}
}

// HoldsCommits reports whether one of MergeFileNames holds commit IDs rather than text.
func HoldsCommits(mergeFile string) bool {
	return strings.HasSuffix(mergeFile, "_HEAD") || mergeFile == "MERGE_AUTOSTASH"
}

// IsRootRef reports whether git treats one of MergeFileNames as a ref, which is not a file in the reftable format.
// MERGE_HEAD is always a file.
func IsRootRef(mergeFile string) bool { return HoldsCommits(mergeFile) && mergeFile != "MERGE_HEAD" }

// Files returns the files from which ReadState would read s, except for the index.
func (s *State) Files() Files {
	files := Files{
		"HEAD":        s.Head.String() + "\n",
		"packed-refs": formatPackedRefs(s.Refs),
		"logs/HEAD":   s.Reflog.String(),
		markerFile:    markerText,
	}
	if len(s.Stashes) > 0 {
		files[StashRef] = s.Stashes.Tip() + "\n"
		files["logs/"+StashRef] = s.Stashes.String()
	}
	maps.Copy(files, s.MergeFiles)
	maps.Copy(files, s.SequencerFiles)
	maps.Copy(files, s.Messages())
	return files
}

func formatPackedRefs(refs map[string]string) string {
	var text strings.Builder
	text.WriteString("# pack-refs with: sorted \n")
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		text.WriteString(refs[name] + " " + name + "\n")
	}
	return text.String()
}

// SameHistory reports whether s equals an earlier state in everything but the index. Entries that have only been
// removed from the reflog do not count as a change.
func (s *State) SameHistory(earlier *State) bool {
	return s.Head == earlier.Head &&
		maps.Equal(s.Refs, earlier.Refs) &&
		slices.Equal(s.Stashes, earlier.Stashes) &&
		maps.Equal(s.MergeFiles, earlier.MergeFiles) &&
		maps.Equal(s.SequencerFiles, earlier.SequencerFiles) &&
		!s.hasEditedMessage(earlier) &&
		len(s.Reflog.Without(earlier.Reflog)) == 0
}

// SameStashes reports whether both states list the same stash commits, whatever their messages and times.
func (s *State) SameStashes(other *State) bool {
	return slices.EqualFunc(s.Stashes, other.Stashes, func(a, b ReflogEntry) bool { return a.To == b.To })
}

// Autostash returns the commit in which an unfinished rebase has stashed local changes, or "". The value comes from a
// file and has not been validated.
func (s *State) Autostash() string {
	return strings.TrimSpace(s.SequencerFiles["rebase-merge/autostash"] + s.SequencerFiles["rebase-apply/autostash"])
}
