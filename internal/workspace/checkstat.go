package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/transfer"
)

// AdaptGitToMount keeps git in the sandbox from reporting a clean bind-mounted checkout as modified. The index caches
// each file's owner and inode number, and a rootless engine or a file share shows the sandbox other ones.
//
// The remedy makes git miss a change that keeps both the size and the modification time, so it is used only where it is
// needed. Call this after PrepareBindMount, and before any command runs.
func (p *Provisioner) AdaptGitToMount(ctx context.Context, box transfer.Box) error {
	if !p.mountChangesAttributes(ctx, box) {
		return nil
	}
	for _, repo := range p.record.Repos {
		if err := repo.Private().IgnoreOwnersAndInodes(); err != nil {
			return fmt.Errorf("prepare git for the sandbox: %w", err)
		}
	}
	return nil
}

// mountChangesAttributes compares one tracked file as the sandbox sees it and as the host sees it. In any doubt it
// returns false, which leaves git's stricter default.
//
// It does not compare the file with the index, which also has other inode numbers after the checkout has been copied or
// restored from a backup.
func (p *Provisioner) mountChangesAttributes(ctx context.Context, box transfer.Box) bool {
	for _, repo := range p.record.Repos {
		name, onHost, found := repo.Index().SampleFile()
		if !found {
			continue
		}
		inSandbox, found := transfer.MountedStamp(ctx, box, p.record.Checkout, path.Join(repo.Path, name))
		return found && differsOnlyInOwnerOrInode(onHost, inSandbox)
	}
	return false
}

// differsOnlyInOwnerOrInode is false if the sandbox sees another file altogether, as it does under a --mount.
func differsOnlyInOwnerOrInode(onHost fs.FileInfo, inSandbox tunnel.Stamp) bool {
	sameSize := onHost.Size() == inSandbox.Size
	sameSecond := onHost.ModTime().Unix() == time.Unix(0, inSandbox.Modified).Unix()
	return sameSize && sameSecond && !fsutil.HasOwnerAndInode(onHost, inSandbox.UID, inSandbox.GID, inSandbox.Inode)
}
