package run

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// Stream stands for stdin or stdout in place of a path of the host.
const Stream = "-"

// Copied counts what a copy moved. Of an archive on stdin, it counts nothing.
type Copied struct {
	Files int
	Bytes int64
}

// insidePath takes a relative one from the workspace.
func insidePath(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(provider.WorkspaceDir, name)
}

func wantsDir(name string) bool { return strings.HasSuffix(filepath.ToSlash(name), "/") }

// wantsContent is for DIR/., which stands for what is in it, as with cp.
func wantsContent(name string) bool { return strings.HasSuffix("/"+filepath.ToSlash(name), "/.") }

// CopyIn copies a file or a directory as cp -R would. From Stream it unpacks a tar
// archive into a directory, or writes any other destination with the bytes as they are.
func (h *Handle) CopyIn(ctx context.Context, from, to string, show []string) (copied Copied, err error) {
	file := from
	if from != Stream {
		if file, err = workspace.ResolveNamed(h.Checkout, from); err != nil {
			return copied, err
		}
	}
	target := insidePath(to)
	if _, inState := fsutil.Within(h.Store.Dir, file); inState || fsutil.GitPrefix(target) != "" || fsutil.IsGitName(filepath.Base(file)) {
		return copied, hint.New("neither a git directory nor parallel-cc's own state is copied into a sandbox", "commit here: each `sandbox exec` sees your commits")
	}
	box, err := h.Connect(ctx)
	if err != nil {
		return copied, err
	}
	defer box.Close()
	there, err := box.Examine(ctx, tunnel.Examine{Paths: []tunnel.Raw{tunnel.Raw(target + "/.")}})
	if err != nil {
		return copied, err
	}
	dir, as := path.Dir(target), path.Base(target)
	switch isDir := (there.Files[0] != tunnel.File{}) || wantsDir(to); {
	case from == Stream && isDir:
		return copied, hint.With(box.Upload(ctx, target, h.Streams.In), "a directory takes a tar archive; name a file to write the stream as it is")
	case from == Stream:
		return h.copyStream(ctx, box, target)
	case wantsContent(from):
		dir, as = target, "."
	case isDir:
		absolute, _ := filepath.Abs(from) // ResolveNamed has done that too
		dir, as = target, filepath.Base(absolute)
	}
	source, leftOut, err := workspace.Select(file, as, h.Store.Dir, show)
	if len(leftOut) > 0 {
		h.Log.Warnf("left out as secrets or git directories: %s; --show lets a secret in", workspace.Summarize(leftOut))
	}
	if err != nil {
		return copied, err
	}
	sent, err := transfer.Upload(ctx, box, dir, []transfer.Source{source}, func(_ int, bytes int64) { copied.Bytes = bytes })
	for _, entry := range sent {
		if entry.Kind != tunnel.Directory {
			copied.Files++
		}
	}
	return copied, err
}

// copyStream stores stdin first, since an archive gives a file's size before its content.
func (h *Handle) copyStream(ctx context.Context, box *sandbox.Sandbox, target string) (Copied, error) {
	spool, err := os.CreateTemp(h.Store.Visit(h.Record).Dir, ".stdin-")
	if err != nil {
		return Copied{}, err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	r, w := io.Pipe()
	defer r.Close()
	var size int64
	go func() { // ends when r closes, or with the process if stdin stays silent
		var err error
		if size, err = io.Copy(spool, io.LimitReader(h.Streams.In, transfer.MaxBytes+1)); size > transfer.MaxBytes {
			err = fmt.Errorf("stdin is over the limit of %d GiB", transfer.MaxBytes>>30)
		}
		if archive := tar.NewWriter(w); err == nil {
			_ = archive.WriteHeader(&tar.Header{Name: path.Base(target), Mode: int64(0o666 &^ umask()), Size: size, ModTime: time.Now()}) // or the rest fails too
			_, err = io.Copy(archive, io.NewSectionReader(spool, 0, size))
			err = errors.Join(err, archive.Close())
		}
		_ = w.CloseWithError(err)
	}()
	if err := box.Upload(ctx, path.Dir(target), r); err != nil {
		return Copied{}, err
	}
	return Copied{1, size}, nil
}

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
