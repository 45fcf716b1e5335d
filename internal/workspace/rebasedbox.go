package workspace

import (
	"context"
	"io"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/transfer"
)

// rebasedBox translates paths below provider.WorkspaceDir, which package transfer uses, to paths below root. The two
// differ for a copy in a container of the user's own.
type rebasedBox struct {
	box  transfer.Box
	root string
}

func rebaseBox(box transfer.Box, root string) transfer.Box { return rebasedBox{box: box, root: root} }

func (b rebasedBox) rebase(dir string) string {
	return b.root + strings.TrimPrefix(dir, provider.WorkspaceDir)
}

func (b rebasedBox) Upload(ctx context.Context, dir string, archive io.Reader) error {
	return b.box.Upload(ctx, b.rebase(dir), archive)
}

func (b rebasedBox) List(ctx context.Context, dir string, skip []string, listing io.Writer) error {
	return b.box.List(ctx, b.rebase(dir), skip, listing)
}

func (b rebasedBox) Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error {
	return b.box.Fetch(ctx, b.rebase(dir), names, archive)
}

func (b rebasedBox) Remove(ctx context.Context, dir string, names []string) error {
	return b.box.Remove(ctx, b.rebase(dir), names)
}

func (b rebasedBox) Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error {
	return b.box.Swap(ctx, b.rebase(dir), b.rebase(staging), steps)
}
