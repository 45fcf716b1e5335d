package gitsync

import (
	"os"
	"path/filepath"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// SampleFile returns a tracked file that has not been modified since the index cached its attributes. It reports
// whether it found one.
func (x HostIndex) SampleFile() (gitdir.CachedStat, bool) {
	const maxCandidates = 1000
	for _, cached := range gitdir.CachedStats(x.repo.index.data, x.repo.HashSize, maxCandidates) {
		info, err := os.Lstat(filepath.Join(x.repo.Top(), cached.Path))
		if err == nil && cached.IsCurrent(info) {
			return cached, true
		}
	}
	return gitdir.CachedStat{}, false
}

// IgnoreOwnersAndInodes makes git in the sandbox compare a file with the index only by its size and modification time.
// It must be called after Write, and before any command runs in the sandbox.
//
// The host's git is not affected: an import takes neither this setting nor any cached attribute from the sandbox.
func (p Private) IgnoreOwnersAndInodes() error {
	minimal := gitconfig.Config{{Key: "core.checkstat", Value: "minimal"}}
	return gitdir.WriteFile(p.repo.PrivateDir(), "config", p.repo.initial.private["config"]+minimal.String())
}
