package workspace

import (
	"context"
	"fmt"
	"path"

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

// mountChangesAttributes compares one tracked file, as the sandbox sees it, with the index. In any doubt it returns
// false, which leaves git's stricter default.
func (p *Provisioner) mountChangesAttributes(ctx context.Context, box transfer.Box) bool {
	for _, repo := range p.record.Repos {
		sample, found := repo.Index().SampleFile()
		if !found {
			continue
		}
		seen, found := transfer.MountedStamp(ctx, box, p.record.Checkout, path.Join(repo.Path, sample.Path))
		return found && !sample.SameOwnerAndInode(seen)
	}
	return false
}
