package run

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// CopyIn copies a file or a directory as cp -R would. From Stream it unpacks a tar
// archive into a directory, or writes any other destination with the bytes as they are.
func (h *Handle) CopyIn(ctx context.Context, from, to string, settings config.Sandbox) (copied Copied, err error) {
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
	show, err := shownForCopy(file, settings)
	if err != nil {
		return copied, err
	}
	envFiles, err := h.envFiles()
	if err != nil {
		return copied, err
	}
	box, err := h.connectToWrite(ctx)
	if err != nil {
		return copied, err
	}
	defer box.Close()
	there, err := box.Examine(ctx, tunnel.Examine{Paths: []tunnel.Raw{tunnel.Raw(target + "/.")}})
	if err != nil {
		return copied, err
	}
	in := &inbound{box: box, dir: path.Dir(target), as: path.Base(target), show: show, umask: h.Umask, checkout: h.Checkout, envFiles: envFiles}
	switch isDir := (there.Files[0] != tunnel.File{}) || wantsDir(to); {
	case from == Stream && isDir:
		in.dir = target
		err = in.pipe(ctx, func(archive *tar.Writer) error { return in.filter(tar.NewReader(h.Streams.In), archive) })
	case from == Stream:
		err = in.pipe(ctx, func(archive *tar.Writer) error { return in.spool(h.Streams.In, h.Store.Visit(h.Record).Dir, archive) })
	default:
		if absolute, _ := filepath.Abs(from); wantsContent(from) { // ResolveNamed has met any error
			in.dir, in.as = target, "."
		} else if isDir {
			in.dir, in.as = target, filepath.Base(absolute)
		}
		err = in.send(ctx, file, h.Store.Dir)
	}
	if errors.As(err, new(*tunnel.Failure)) && hint.Of(err) == "" {
		err = hint.With(fmt.Errorf("write to %s in the sandbox: %w", in.dir, err), "choose a place that the sandbox's user may write, such as /tmp or ~")
	}
	if err != nil {
		return copied, err
	}
	if len(in.leftOut) > 0 {
		h.Log.Warnf("left out as secrets or git directories: %s; --show lets a secret in", workspace.Summarize(in.leftOut))
	}
	return in.Copied, nil
}

// shownForCopy returns patterns for the names below the source. Those in an archive start at the working directory.
func shownForCopy(source string, settings config.Sandbox) ([]string, error) {
	if source == Stream {
		source, _ = fsutil.Resolve(".") // without one, no relative path matches
	}
	return shownPatterns(source, settings)
}

// inbound is one copy into dir, where a single file or directory gets the name as.
type inbound struct {
	Copied
	box           *client.Sandbox
	dir, as       string
	show, leftOut []string
	umask         int
	// envFiles are the sandbox's, by their names in checkout.
	checkout string
	envFiles []string
}

// withholdsEnvFile reports whether the entry name below dir is an env file that --show does not name.
func (in *inbound) withholdsEnvFile(dir, name string) bool {
	inCheckout, _ := fsutil.Within(in.checkout, filepath.Join(dir, name))
	return slices.Contains(in.envFiles, inCheckout) && !workspace.Matches(in.show, name)
}

func (in *inbound) send(ctx context.Context, file, stateDir string) error {
	source, leftOut, err := workspace.Select(file, in.as, stateDir, in.show)
	if in.leftOut = leftOut; err != nil {
		return err
	}
	source.Names = slices.DeleteFunc(source.Names, func(name string) bool {
		withheld := in.withholdsEnvFile(file, name)
		if withheld {
			in.leftOut = append(in.leftOut, name)
		}
		return withheld
	})
	sent, err := transfer.Upload(ctx, in.box, in.dir, []transfer.Source{source}, func(_ int, bytes int64) { in.Bytes = bytes })
	for _, entry := range sent {
		if entry.Kind != tunnel.Directory {
			in.Files++
		}
	}
	return err
}

// pipe uploads what fill writes. After a failure, fill may still be waiting for a silent stdin.
func (in *inbound) pipe(ctx context.Context, fill func(*tar.Writer) error) error {
	r, w := io.Pipe()
	defer r.Close()
	filled := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(w)
		err := fill(archive)
		if filled <- err; err == nil {
			err = archive.Close()
		}
		_ = w.CloseWithError(err)
	}()
	err := in.box.Upload(ctx, in.dir, r)
	if len(filled) > 0 {
		if cause := <-filled; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
			return cause
		}
	}
	return err
}

func (in *inbound) filter(from *tar.Reader, to *tar.Writer) error {
	for staysOut := workspace.StaysOut(in.show); ; {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return hint.With(fmt.Errorf("read the archive on stdin: %w", err), "a directory takes a tar archive that is not compressed; name a file to write the stream as it is")
		}
		name := path.Clean(header.Name)
		// An archive does not say where it was made. The top of the checkout is the likely place.
		if staysOut(name, header.Typeflag == tar.TypeDir) || in.withholdsEnvFile(in.checkout, name) {
			if gitDir := fsutil.GitPrefix(name); gitDir == "" || gitDir == name {
				in.leftOut = append(in.leftOut, name)
			}
			continue
		}
		if header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader {
			in.Files, in.Bytes = in.Files+1, in.Bytes+header.Size
		}
		if in.Files > transfer.MaxEntries || in.Bytes > transfer.MaxBytes {
			return errTooMuch()
		}
		if header.Typeflag == tar.TypeGNUSparse {
			header.Typeflag = tar.TypeReg
		}
		header.Format = tar.FormatPAX
		if err = to.WriteHeader(header); err == nil {
			_, err = io.CopyN(to, from, header.Size)
		}
		if err != nil {
			return fmt.Errorf("copy %.200q from the archive: %w", name, err)
		}
	}
}

func errTooMuch() error {
	return fmt.Errorf("stdin is over the limit of %d files or %d GiB", transfer.MaxEntries, transfer.MaxBytes>>30)
}

// spool stores the stream first, since an archive gives a file's size before its content.
func (in *inbound) spool(stream io.Reader, dir string, to *tar.Writer) error {
	stored, err := fsutil.NewScratch(dir)
	if err != nil {
		return err
	}
	defer stored.Discard()
	if in.Bytes, err = io.Copy(stored, io.LimitReader(stream, transfer.MaxBytes+1)); in.Bytes > transfer.MaxBytes {
		return errTooMuch()
	}
	if in.Files = 1; err == nil {
		err = to.WriteHeader(&tar.Header{Name: in.as, Mode: int64(0o666 &^ in.umask), Size: in.Bytes, ModTime: time.Now()})
	}
	if err == nil {
		_, err = io.Copy(to, io.NewSectionReader(stored, 0, in.Bytes))
	}
	return err
}
