package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// CopyOut copies a file or directory from the sandbox to the host, as cp -R would. If to is Stream, it writes a tar
// archive.
func (c Copier) CopyOut(ctx context.Context, from, to string) (Copied, error) {
	source := c.sandboxPath(from)
	if source == "/" || fsutil.GitPrefix(source) != "" {
		return Copied{}, hint.New("cannot copy a git directory or the root directory out of a sandbox",
			"name another file or directory; commits are synced to the host without being copied")
	}
	guest, err := c.Sandbox.Connect(ctx)
	if err != nil {
		return Copied{}, err
	}
	defer guest.Close()
	top := path.Base(source)
	if namesContents(from) {
		source += "/."
	}
	return c.writeToHost(to, func(bundle *transfer.Bundle) (string, error) {
		download := func(archive io.Writer) error { return guest.Download(ctx, source, archive) }
		if err := bundle.AddArchive(top, download); err != nil {
			return "", err
		}
		if slices.Contains(bundle.GitDirs(), top) {
			return "", hint.New(
				"cannot copy "+from+": git would treat it as a repository and use its configuration",
				"copy the files that you need from it one at a time")
		}
		switch {
		case namesContents(from) && bundle.IsDir(top):
			bundle.Rename(top, ".")
		case to != Stream && !fsutil.IsDir(to) && !namesDirectory(to):
			bundle.Rename(top, filepath.Base(to))
			return filepath.Dir(to), nil
		}
		return to, nil
	})
}

// Download writes the files of the checkout that the run has created or changed below dir.
func (c Copier) Download(ctx context.Context, dir string) (Copied, error) {
	h := c.Sandbox
	if err := h.CheckHasChanges(ctx); err != nil {
		return Copied{}, err
	}
	status, err := h.Status(ctx)
	if err != nil {
		return Copied{}, err
	}
	work, err := h.LoadWorkspace()
	switch {
	case err != nil:
		return Copied{}, err
	case work == nil:
		return Copied{}, hint.New("run "+h.ID.Short()+" has no workspace to download files from",
			"`parallel-cc sandbox status "+h.ID.Short()+"` shows its state")
	}
	var guest *client.Client
	if work.Copy && (work.NeedsSandbox() || h.Kept != nil) {
		connected, release, err := h.ConnectToCopy(ctx, status)
		if err != nil {
			return Copied{}, err
		}
		defer release()
		guest = connected
	}
	return c.writeToHost(dir, func(bundle *transfer.Bundle) (string, error) {
		return dir, c.addChanges(ctx, bundle, work, guest, dir)
	})
}

// addChanges gathers a run's changes from wherever they are. guest is nil unless some are still in the sandbox.
func (c Copier) addChanges(
	ctx context.Context, bundle *transfer.Bundle, work *workspace.Record, guest *client.Client, outputDir string,
) error {
	exporter := workspace.NewExporter(work)
	reachCheckout := !work.Copy || (c.Sandbox.Kept != nil && !work.NoApply)
	if reachCheckout {
		if err := exporter.AddCheckoutChanges(ctx, bundle, outputDir); err != nil {
			return err
		}
	}
	switch {
	case guest != nil:
		return exporter.AddSandboxChanges(ctx, bundle, guest)
	case work.Copy:
		return exporter.AddCollectedChanges(bundle)
	}
	return nil
}

// fillFunc adds files to a bundle, and returns the directory to write them to, or Stream.
type fillFunc func(*transfer.Bundle) (dir string, err error)

// writeToHost writes the files that fill gathers, except for git directories.
func (c Copier) writeToHost(destination string, fill fillFunc) (Copied, error) {
	bundle, dir, err := c.gather(destination, fill)
	if err != nil {
		return Copied{}, err
	}
	defer bundle.Close()
	bundle.LeaveOutGitDirs()
	if len(bundle.LeftOut) > 0 {
		c.Sandbox.Manager().Log.Warnf("skipped git directories, which are never copied out of a sandbox: %s",
			workspace.Summarize(bundle.LeftOut))
	}
	var copied Copied
	copied.Files, copied.Bytes = bundle.Size()
	if dir == Stream {
		return copied, bundle.WriteArchive(c.Out)
	}
	work, err := c.Sandbox.LoadWorkspace()
	if work == nil {
		return Copied{}, errors.Join(err, errors.New("the sandbox is still starting, or is being removed"))
	}
	return copied, workspace.NewExporter(work).Extract(bundle, dir)
}

// gather stores the files in the state directory, or if that has no room, on the disk of their destination.
func (c Copier) gather(destination string, fill fillFunc) (*transfer.Bundle, string, error) {
	bundle, dir, err := gatherIn(c.Sandbox.Dir().Path(), fill)
	fullDir := c.Sandbox.Manager().State.Path
	if fsutil.IsDiskFull(err) && destination != Stream {
		fullDir = nearestDir(destination)
		bundle, dir, err = gatherIn(fullDir, fill)
	}
	if fsutil.IsDiskFull(err) {
		return nil, "", hint.With(fmt.Errorf("not enough disk space for the files: %w", err),
			"free some space in "+fullDir)
	}
	return bundle, dir, err
}

func gatherIn(scratchDir string, fill fillFunc) (*transfer.Bundle, string, error) {
	bundle, err := transfer.NewBundle(scratchDir)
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
