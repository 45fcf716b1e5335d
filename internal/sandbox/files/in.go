package files

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/pattern"
)

// CopyIn copies a host file or directory into the sandbox, as cp -R would. If from is Stream, it unpacks a tar archive
// into a destination that is a directory, and writes the stream as it is to any other destination. Of settings, only
// the patterns that let secrets in count.
func (c Copier) CopyIn(ctx context.Context, from, to string, settings config.Sandbox) (Copied, error) {
	target := c.sandboxPath(to)
	source, err := c.resolveSource(from, target)
	if err != nil {
		return Copied{}, err
	}
	up, err := c.newUpload(source, settings)
	if err != nil {
		return Copied{}, err
	}
	up.guest, err = c.Sandbox.ConnectToWrite(ctx)
	if err != nil {
		return Copied{}, err
	}
	defer up.guest.Close()
	answer, err := up.guest.Examine(ctx, tunnel.Examine{Paths: []tunnel.Raw{tunnel.Raw(target + "/.")}})
	if err != nil {
		return Copied{}, err
	}
	targetIsDir := answer.Files[0] != (tunnel.FileSummary{}) || namesDirectory(to)

	dir, name := destination(from, target, targetIsDir)
	switch {
	case from != Stream:
		err = up.sendPath(ctx, source, dir, name)
	case targetIsDir:
		err = up.sendArchive(ctx, dir, func(archive *tar.Writer) error { return up.filterArchive(c.In, archive) })
	default:
		header := tar.Header{Name: name, Mode: int64(0o666 &^ c.Umask)}
		err = up.sendArchive(ctx, dir, func(archive *tar.Writer) error {
			return up.archiveStream(c.In, c.Sandbox.Dir().Path(), header, archive)
		})
	}
	if errors.As(err, new(*tunnel.Failure)) && hint.Of(err) == "" {
		return Copied{}, hint.With(fmt.Errorf("write to %s in the sandbox: %w", dir, err),
			"choose a destination that the sandbox's user can write to, such as /tmp or ~")
	}
	if err != nil {
		return Copied{}, err
	}
	if len(up.leftOut) > 0 {
		c.Sandbox.Manager().Log.Warnf("skipped secret files and git directories: %s; "+
			"use --show PATH to copy a secret file",
			workspace.Summarize(up.leftOut))
	}
	return up.copied, nil
}

// resolveSource returns the resolved path of the source, or Stream. It refuses a copy that is never allowed.
func (c Copier) resolveSource(from, target string) (string, error) {
	source := from
	if from != Stream {
		resolved, err := workspace.ResolveUserPath(c.Sandbox.Checkout, from)
		if err != nil {
			return "", err
		}
		source = resolved
	}
	_, inStateDir := fsutil.Within(c.Sandbox.Manager().State.Path, source)
	if inStateDir || fsutil.GitPrefix(target) != "" || fsutil.IsGitName(filepath.Base(source)) {
		return "", hint.New("cannot copy a git directory or parallel-cc's state directory into a sandbox",
			"to give the sandbox your commits, commit on the host: they are synced before each command")
	}
	return source, nil
}

func (c Copier) newUpload(source string, settings config.Sandbox) (*upload, error) {
	// The patterns are relative to the source. The names in an archive are taken as relative to the working directory.
	top := source
	if source == Stream {
		top, _ = fsutil.Resolve(".") // Without a working directory, no relative path matches.
	}
	show, err := pattern.WithShowFlags(top, settings.Show, settings.ShowFlags)
	if err != nil {
		return nil, err
	}
	work, err := c.Sandbox.LoadWorkspace()
	if err != nil {
		return nil, err
	}
	up := &upload{
		filter:   workspace.UploadFilter{StateDir: c.Sandbox.Manager().State.Path, Show: pattern.Compile(show...)},
		checkout: c.Sandbox.Checkout,
	}
	if work != nil {
		up.envFiles = work.Rules.EnvFiles
	}
	return up, nil
}

// destination returns the directory in the sandbox to write to, and the name that the source gets there.
func destination(from, target string, targetIsDir bool) (dir, name string) {
	switch {
	case namesContents(from):
		return target, "."
	case targetIsDir:
		absolute, _ := filepath.Abs(from) // Resolving the source has reported any error.
		return target, filepath.Base(absolute)
	}
	return path.Dir(target), path.Base(target)
}
