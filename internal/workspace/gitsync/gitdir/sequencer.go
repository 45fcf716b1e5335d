package gitdir

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// fileOverhead is added to the size of each sequencer file, so that the limit on their size also limits their number.
const fileOverhead = 4096

// SequencerDirs returns the directories in which git keeps the state of a rebase, an am or a series of cherry-picks.
// That state includes commands that git will run.
func SequencerDirs() []string {
	return []string{"rebase-merge", "rebase-apply", "sequencer", "refs/rewritten"}
}

// ReadSequencerFiles returns the files in SequencerDirs. It fails if they are too large in total.
func ReadSequencerFiles(root *os.Root) (Files, error) {
	files := Files{}
	remaining := maxFileSize
	add := func(name string) error {
		content, err := fsutil.ReadRegular(root, name, int64(remaining))
		if err != nil {
			return err
		}
		if !fsutil.IsPlainPath(name) {
			return fmt.Errorf("invalid file name %q in the state of a rebase or cherry-pick", name)
		}
		files[name] = string(content)
		remaining -= len(content) + fileOverhead
		return nil
	}
	for _, dir := range SequencerDirs() {
		if !isDir(root, dir) {
			continue
		}
		if err := Walk(root, dir, add); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// UnfinishedOperation describes the operation that has state in SequencerDirs, as in "a rebase", or returns "".
func UnfinishedOperation(gitDir string) string {
	switch {
	case fsutil.Exists(filepath.Join(gitDir, "rebase-merge")):
		return "a rebase"
	case fsutil.Exists(filepath.Join(gitDir, "rebase-apply")):
		return "a rebase or `git am`"
	case fsutil.Exists(filepath.Join(gitDir, "sequencer")):
		return "a cherry-pick or revert"
	}
	return ""
}

// RebasedBranches returns the branches that the unfinished rebase in dir will move. There can be several with
// --update-refs.
func RebasedBranches(dir string) []string {
	var branches []string
	for _, name := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"} {
		for word := range strings.FieldsSeq(ReadFile(dir, name)) {
			if IsBranch(word) {
				branches = append(branches, word)
			}
		}
	}
	return branches
}

// IsBisecting reports whether a bisect is in progress.
func IsBisecting(gitDir string) bool { return fsutil.Exists(filepath.Join(gitDir, "BISECT_START")) }
