package run

import (
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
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
	return h.deliver(func(bundle *transfer.Bundle) (string, error) {
		top := path.Base(source)
		if wantsContent(from) {
			source += "/."
		}
		if err := bundle.AddArchive(top, func(w io.Writer) error { return box.Download(ctx, source, w) }); err != nil {
			return "", err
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
		if status.State != Running {
			return Copied{}, status.notRunning()
		}
		live, err := h.Connect(ctx)
		if err != nil {
			return Copied{}, err
		}
		defer live.Close()
		box = live
	}
	return h.deliver(func(bundle *transfer.Bundle) (_ string, err error) {
		if !work.Copy || (h.Kept != nil && !work.NoApply) { // it has been coming home all along
			err = work.ChangedSince(ctx, work.Started, dir, bundle)
		}
		if err == nil && work.Copy {
			err = work.Unlanded(ctx, box, bundle)
		}
		return dir, err
	})
}

// deliver writes out what fill has gathered, to the directory that it names.
func (h *Handle) deliver(fill func(*transfer.Bundle) (dir string, err error)) (copied Copied, err error) {
	bundle, err := transfer.NewBundle(h.Store.Visit(h.Record).Dir)
	if err != nil {
		return copied, err
	}
	defer bundle.Close()
	dir, err := fill(bundle)
	if err != nil {
		return copied, err
	}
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
