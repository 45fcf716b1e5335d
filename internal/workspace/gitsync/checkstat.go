package gitsync

import (
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// SampleFile returns the name and the current attributes of a tracked regular file. It reports whether it found one.
func (x HostIndex) SampleFile() (name string, info fs.FileInfo, found bool) {
	const maxCandidates = 1000 // A sparse checkout may lack nearly all of a very large number of tracked files.
	for _, name := range gitdir.FirstIndexPaths(x.repo.index.data, x.repo.HashSize, maxCandidates) {
		info, err := os.Lstat(filepath.Join(x.repo.Top(), name))
		if err == nil && info.Mode().IsRegular() {
			return name, info, true
		}
	}
	return "", nil, false
}

// IgnoreOwnersAndInodes makes git in the sandbox compare a file with the index only by its size and modification time.
// It must be called after Write, and before any command runs in the sandbox.
//
// The host's git is not affected: an import takes neither this setting nor any cached attribute from the sandbox.
func (p Private) IgnoreOwnersAndInodes() error {
	minimal := gitconfig.Config{{Key: "core.checkstat", Value: "minimal"}}
	return gitdir.WriteFile(p.repo.PrivateDir(), "config", p.repo.initial.private["config"]+minimal.String())
}
