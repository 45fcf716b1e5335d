package gitsync

import (
	"context"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// hostMergeFiles changes the files in which the host's git records a merge in progress.
type hostMergeFiles struct{ repo *Repo }

// write writes one of gitdir.MergeFileNames on the host. Those that git treats as refs are written through
// git, because they are not files in the reftable format.
func (m hostMergeFiles) write(ctx context.Context, name, content string) error {
	if oid := strings.TrimSpace(content); gitdir.IsRootRef(name) && gitdir.IsOID(oid) {
		_, err := m.repo.git().Run(ctx, "update-ref", "--no-deref", name, oid)
		return err
	}
	return gitdir.WriteFile(m.repo.GitDir, name, content)
}

// remove removes one of gitdir.MergeFileNames on the host.
func (m hostMergeFiles) remove(ctx context.Context, name string) error {
	if gitdir.IsRootRef(name) && m.repo.usesReftable() {
		_, err := m.repo.git().Run(ctx, "update-ref", "--no-deref", "-d", name)
		return err
	}
	return fsutil.RemoveAll(filepath.Join(m.repo.GitDir, name))
}
