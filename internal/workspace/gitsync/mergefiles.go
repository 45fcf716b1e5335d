package gitsync

import (
	"context"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// writeMergeFile writes one of gitdir.MergeFileNames on the host. Those that git treats as refs are written through
// git, because they are not files in the reftable format.
func (r *Repo) writeMergeFile(ctx context.Context, name, content string) error {
	if oid := strings.TrimSpace(content); gitdir.IsRootRef(name) && gitdir.IsOID(oid) {
		_, err := r.git().Run(ctx, "update-ref", "--no-deref", name, oid)
		return err
	}
	return gitdir.WriteFile(r.GitDir, name, content)
}

// removeMergeFile removes one of gitdir.MergeFileNames on the host.
func (r *Repo) removeMergeFile(ctx context.Context, name string) error {
	if gitdir.IsRootRef(name) && r.usesReftable() {
		_, err := r.git().Run(ctx, "update-ref", "--no-deref", "-d", name)
		return err
	}
	return fsutil.RemoveAll(filepath.Join(r.GitDir, name))
}
