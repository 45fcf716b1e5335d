package gitdir

import (
	"maps"
	"os"
	"path"
	"strings"
)

// The files in which git hands a commit message to a hook. MERGE_MSG is another, but is one of MergeFileNames.
const (
	CommitMessageFile = "COMMIT_EDITMSG"
	// PatchMessageFile belongs to `git am`, and is one of State.SequencerFiles.
	PatchMessageFile = "rebase-apply/final-commit"
)

// copiedOperationMarker is the name of a file that CopyOperation adds.
const copiedOperationMarker = "parallel-cc-host"

// Messages returns those of CommitMessageFile and PatchMessageFile that exist.
func (s *State) Messages() Files {
	files := Files{}
	if s.CommitMessage != nil {
		files[CommitMessageFile] = *s.CommitMessage
	}
	if content, exists := s.SequencerFiles[PatchMessageFile]; exists {
		files[PatchMessageFile] = content
	}
	return files
}

// hasEditedMessage ignores a message that the earlier state lacks, because every `git commit` leaves one behind.
func (s *State) hasEditedMessage(earlier *State) bool {
	return earlier.CommitMessage != nil && s.CommitMessage != nil && *s.CommitMessage != *earlier.CommitMessage
}

// CopyOperation returns the sequencer files of the host's unfinished operation, by which a sandbox can tell that it is
// in progress. It returns none if they cannot be read.
func CopyOperation(gitDir string) Files {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return nil
	}
	defer root.Close()
	files, _ := ReadSequencerFiles(root)
	copied := Files{}
	for name, content := range files {
		dir, base, _ := strings.Cut(name, "/")
		if dir == "refs" {
			continue
		}
		if base == "done" || strings.HasPrefix(base, "git-rebase-todo") {
			content = withoutExecSteps(content)
		}
		copied[name] = content
		copied[path.Join(dir, copiedOperationMarker)] = "This operation is in progress on the host.\n"
	}
	return copied
}

// withoutExecSteps removes the shell commands from the steps of a rebase, because they may hold secrets.
func withoutExecSteps(steps string) string {
	var kept strings.Builder
	for line := range strings.Lines(steps) {
		words := strings.Fields(line)
		if len(words) > 0 && words[0] != "exec" && words[0] != "x" && !strings.HasPrefix(words[0], "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// HasCopiedOperation reports whether the sequencer files came from CopyOperation.
func (s *State) HasCopiedOperation() bool {
	for name := range s.SequencerFiles {
		if path.Base(name) == copiedOperationMarker {
			return true
		}
	}
	return false
}

// SameOperation reports whether both states have the same sequencer files, apart from PatchMessageFile.
func (s *State) SameOperation(other *State) bool {
	ours := maps.Clone(s.SequencerFiles)
	theirs := maps.Clone(other.SequencerFiles)
	delete(ours, PatchMessageFile)
	delete(theirs, PatchMessageFile)
	return maps.Equal(ours, theirs)
}
