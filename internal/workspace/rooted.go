package workspace

import (
	"cmp"
	"context"
	"io"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/transfer"
)

// Root is where the sandbox has the checkout.
func (w *Workspace) Root() string { return cmp.Or(w.Sandbox.Root, provider.WorkspaceDir) }

// Relocate has a copy go to root, in a container that has the guest at another place than ours.
func (w *Workspace) Relocate(root, guest string) { w.Sandbox.Root, w.options.GuestPath = root, guest }

// inside makes a path of the sandbox relative to its workspace.
func (w *Workspace) inside(place string) string {
	name, _ := fsutil.Below(w.Root(), place)
	return name
}

// rootedBox takes the paths of provider.WorkspaceDir to root.
type rootedBox struct {
	box  transfer.Box
	root string
}

func (w *Workspace) rooted(box transfer.Box) rootedBox { return rootedBox{box, w.Root()} }

func (b rootedBox) at(dir string) string {
	return b.root + strings.TrimPrefix(dir, provider.WorkspaceDir)
}

func (b rootedBox) Upload(ctx context.Context, dir string, archive io.Reader) error {
	return b.box.Upload(ctx, b.at(dir), archive)
}

func (b rootedBox) List(ctx context.Context, dir string, skip []string, listing io.Writer) error {
	return b.box.List(ctx, b.at(dir), skip, listing)
}

func (b rootedBox) Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error {
	return b.box.Fetch(ctx, b.at(dir), names, archive)
}

func (b rootedBox) Remove(ctx context.Context, dir string, names []string) error {
	return b.box.Remove(ctx, b.at(dir), names)
}

func (b rootedBox) Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error {
	return b.box.Swap(ctx, b.at(dir), b.at(staging), steps)
}
