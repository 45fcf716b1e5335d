package gitsync

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// pausedHeadFile records where HEAD was when an operation was paused.
const pausedHeadFile = "paused-at"

// PausedDirName returns the name of the directory that keeps a paused rebase of the worktree with the given git
// directory. Those of all worktrees must have the same parent directory.
func PausedDirName(gitDir string) string {
	return fmt.Sprintf("v1-%.12x", sha256.Sum256([]byte(gitDir)))
}

// pausedOperation is a rebase, am or series of cherry-picks that a sandbox left unfinished. Its state includes commands
// to run, so the host's git must never get it. It is kept in a separate directory instead, for the next sandbox that
// finds HEAD where the last one left it.
type pausedOperation struct{ dir string }

func formatPausedHead(head gitdir.Head) string { return head.Branch + " " + head.Commit }

func (p pausedOperation) save(sandbox *gitdir.State) error {
	filesErr := sandbox.SequencerFiles.Write(p.dir)
	headErr := gitdir.WriteFile(p.dir, pausedHeadFile, formatPausedHead(sandbox.Head))
	return errors.Join(filesErr, headErr)
}

func (p pausedOperation) discard() error { return os.RemoveAll(p.dir) }

func (p pausedOperation) wasPausedAt(head gitdir.Head) bool {
	return gitdir.ReadFile(p.dir, pausedHeadFile) == formatPausedHead(head)
}

// resume returns the operation's sequencer files. If the user has moved HEAD since, it discards the operation instead.
func (p pausedOperation) resume(head gitdir.Head) gitdir.Files {
	root, err := os.OpenRoot(p.dir)
	if err != nil {
		return nil
	}
	files, _ := gitdir.ReadSequencerFiles(root)
	_ = root.Close()
	if !p.wasPausedAt(head) {
		_ = p.discard()
		return nil
	}
	return files
}

// pausedBranches returns the branches that a paused rebase of another worktree will move.
func (w Worktrees) pausedBranches(gitDir string) []string {
	if w.repo.PausedDir == "" {
		return nil
	}
	paused := pausedOperation{dir: filepath.Join(filepath.Dir(w.repo.PausedDir), PausedDirName(gitDir))}
	head, isValid := gitdir.ParseHead(gitdir.ReadLine(gitDir, "HEAD"), nil)
	// In the reftable format the file HEAD is a placeholder, so the rebase is assumed not to have been abandoned.
	isHeadUnknown := !isValid && w.repo.usesReftable()
	if !isHeadUnknown && !paused.wasPausedAt(head) {
		return nil
	}
	return gitdir.RebasedBranches(paused.dir)
}
