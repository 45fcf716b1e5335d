package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// Stream stands for stdin or stdout in place of a path of the host.
const Stream = "-"

// Copied counts what a copy moved.
type Copied struct {
	Files int
	Bytes int64
}

// insidePath takes a relative one from the workspace, and ~ for HOME.
func insidePath(name string) string {
	if rest, inHome := fsutil.Below("~", path.Clean(name)); inHome {
		return path.Join(provider.HomeDir, rest)
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(provider.WorkspaceDir, name)
}

func wantsDir(name string) bool { return strings.HasSuffix(filepath.ToSlash(name), "/") }

// wantsContent is for DIR/., which stands for what is in it, as with cp.
func wantsContent(name string) bool { return strings.HasSuffix("/"+filepath.ToSlash(name), "/.") }

// CopyOut is CopyIn the other way. To Stream it writes a tar archive.
func (h *Handle) CopyOut(ctx context.Context, from, to string) (Copied, error) {
	source := insidePath(from)
	if source == "/" || fsutil.GitPrefix(source) != "" {
		return Copied{}, hint.New("neither a git directory nor the whole sandbox is copied out", "commits come home by themselves; name any other file or directory")
	}
	box, err := h.Connect(ctx)
	if err != nil {
		return Copied{}, err
	}
	defer box.Close()
	top := path.Base(source)
	if wantsContent(from) {
		source += "/."
	}
	return h.deliver(to, func(bundle *transfer.Bundle) (string, error) {
		if err := bundle.AddArchive(top, func(w io.Writer) error { return box.Download(ctx, source, w) }); err != nil {
			return "", err
		}
		if slices.Contains(bundle.GitDirs(), top) {
			return "", hint.New("git would take "+from+" for a repository and obey its configuration, so it is not copied out", "name the other files in it, one at a time")
		}
		switch {
		case wantsContent(from) && bundle.IsDir(top):
			bundle.Rename(top, ".")
		case to != Stream && !fsutil.IsDir(to) && !wantsDir(to):
			bundle.Rename(top, filepath.Base(to))
			return filepath.Dir(to), nil
		}
		return to, nil
	})
}

// Download writes the files that the run has made or changed below dir.
func (h *Handle) Download(ctx context.Context, dir string) (Copied, error) {
	status, err := h.Status(ctx)
	if err != nil {
		return Copied{}, err
	}
	work, err := h.loadWork()
	switch {
	case err != nil:
		return Copied{}, err
	case work == nil && h.Finished:
		return Copied{}, hint.New("the run "+h.ID.Short()+" has ended, and its sandbox was removed", "its work is in "+h.Checkout)
	case work == nil:
		return Copied{}, hint.New("the run "+h.ID.Short()+" has no copy of a checkout", "see `parallel-cc sandbox status "+h.ID.Short()+"`")
	}
	var box transfer.Box
	if work.Copy && (work.NeedsSandbox() || h.Kept != nil) {
		live, release, err := h.reachFiles(ctx, status)
		if err != nil {
			return Copied{}, err
		}
		defer release()
		box = live
	}
	return h.deliver(dir, func(bundle *transfer.Bundle) (_ string, err error) {
		if !work.Copy || (h.Kept != nil && !work.NoApply) { // it has been coming home all along
			err = work.ChangedSince(ctx, work.Started, dir, bundle)
		}
		if err == nil && work.Copy {
			err = work.Unlanded(ctx, box, bundle)
		}
		return dir, err
	})
}

// reachFiles connects to the sandbox that has a copy's files. If its run has ended
// without collecting them, it makes one, which release removes again.
func (h *Handle) reachFiles(ctx context.Context, status Status) (_ *client.Sandbox, release func(), _ error) {
	if status.State == Running {
		box, err := h.Connect(ctx)
		return box, func() { _ = box.Close() }, err
	}
	if h.Kept != nil || status.State == Unknown || status.expiry != "" {
		return nil, nil, status.notRunning()
	}
	pending, err := h.Pending(ctx)
	if err != nil {
		return nil, nil, err
	}
	if pending.work == nil || !pending.work.NeedsSandbox() {
		pending.Release()
		return nil, nil, hint.New("another process has just collected the work of "+h.ID.Short(), "try again")
	}
	vacate := func() {
		_ = pending.vacate(context.WithoutCancel(ctx)) // otherwise the next sweep does
		pending.Release()
	}
	box, err := pending.reopen(ctx)
	if err != nil {
		vacate()
		return nil, nil, err
	}
	return box, func() {
		_ = box.Close()
		vacate()
	}, nil
}

// fillBundle gathers files, and returns the directory to write them to.
type fillBundle func(*transfer.Bundle) (dir string, err error)

// gather stores the files in the state directory, or if that has no room, on the disk of their destination.
func (h *Handle) gather(destination string, fill fillBundle) (*transfer.Bundle, string, error) {
	bundle, dir, err := gatherIn(h.Store.Visit(h.Record).Dir, fill)
	if !fsutil.IsDiskFull(err) {
		return bundle, dir, err
	}
	full := h.Store.Dir
	if destination != Stream {
		full = nearestDir(destination)
		bundle, dir, err = gatherIn(full, fill)
	}
	if fsutil.IsDiskFull(err) {
		err = hint.With(fmt.Errorf("there is no room for the files: %w", err), "free some space in "+full)
	}
	return bundle, dir, err
}

func gatherIn(scratch string, fill fillBundle) (*transfer.Bundle, string, error) {
	bundle, err := transfer.NewBundle(scratch)
	if err != nil {
		return nil, "", err
	}
	dir, err := fill(bundle)
	if err != nil {
		bundle.Close()
		return nil, "", err
	}
	return bundle, dir, nil
}

// nearestDir returns name, or the closest directory above it that exists.
func nearestDir(name string) string {
	for !fsutil.IsDir(name) && name != filepath.Dir(name) {
		name = filepath.Dir(name)
	}
	return name
}

// deliver writes out what fill has gathered, to the directory that it names.
func (h *Handle) deliver(destination string, fill fillBundle) (copied Copied, err error) {
	bundle, dir, err := h.gather(destination, fill)
	if err != nil {
		return copied, err
	}
	defer bundle.Close()
	bundle.LeaveOutGitDirs()
	if len(bundle.LeftOut) > 0 {
		h.Log.Warnf("a git directory never comes out of a sandbox: %s", workspace.Summarize(bundle.LeftOut))
	}
	if copied.Files, copied.Bytes = bundle.Size(); dir == Stream {
		return copied, bundle.WriteArchive(h.Streams.Out)
	}
	work, err := h.loadWork()
	if err != nil || work == nil {
		return copied, errors.Join(err, errors.New("the sandbox is starting or ending"))
	}
	return copied, work.Extract(bundle, dir)
}
