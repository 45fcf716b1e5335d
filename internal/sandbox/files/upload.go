package files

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

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/transfer"
)

// upload is one copy into a sandbox.
type upload struct {
	guest  *client.Client
	filter workspace.UploadFilter
	// envFiles are the sandbox's env files, relative to checkout. They count as secrets.
	checkout string
	envFiles []string

	copied  Copied
	leftOut []string
}

// isHiddenEnvFile reports whether the entry name below the host directory top is an env file that --show does not name.
func (u *upload) isHiddenEnvFile(top, name string) bool {
	inCheckout, _ := fsutil.Within(u.checkout, filepath.Join(top, name))
	return slices.Contains(u.envFiles, inCheckout) && !u.filter.Show.MatchFile(name)
}

// sendPath uploads a host file or directory into dir, under the given name.
func (u *upload) sendPath(ctx context.Context, hostPath, dir, name string) error {
	source, leftOut, err := u.filter.Select(hostPath, name)
	if err != nil {
		return err
	}
	u.leftOut = leftOut
	var names []string
	for _, entry := range source.Names {
		if u.isHiddenEnvFile(hostPath, entry) {
			u.leftOut = append(u.leftOut, entry)
			continue
		}
		names = append(names, entry)
	}
	source.Names = names
	progress := func(_ int, bytes int64) { u.copied.Bytes = bytes }
	sent, err := transfer.Upload(ctx, u.guest, dir, []transfer.Source{source}, progress)
	for _, entry := range sent {
		if entry.Kind != tunnel.Directory {
			u.copied.Files++
		}
	}
	return err
}

// sendArchive unpacks in dir the archive that fill writes. After a failure, fill's goroutine may still be waiting for a
// silent stdin. It ends with its next write.
func (u *upload) sendArchive(ctx context.Context, dir string, fill func(*tar.Writer) error) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	filled := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(writer)
		err := fill(archive)
		filled <- err
		if err != nil {
			_ = writer.CloseWithError(err)
			return
		}
		_ = writer.CloseWithError(archive.Close())
	}()
	uploadErr := u.guest.Upload(ctx, dir, reader)
	select {
	case err := <-filled:
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			return err // This is the cause of the upload's failure.
		}
	default:
	}
	return uploadErr
}

// filterArchive copies a tar archive, without its secrets and git directories.
func (u *upload) filterArchive(stream io.Reader, to *tar.Writer) error {
	from := tar.NewReader(stream)
	for {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return hint.With(fmt.Errorf("read the archive on stdin: %w", err),
				"to copy into a directory, pipe in an uncompressed tar archive; to save stdin as it is, "+
					"give a file name as the destination")
		}
		name := path.Clean(header.Name)
		if u.leavesOut(name, header.Typeflag == tar.TypeDir) {
			continue
		}
		if err := u.count(header); err != nil {
			return err
		}
		if err := copyEntry(header, from, to); err != nil {
			return fmt.Errorf("copy %.200q from the archive: %w", name, err)
		}
	}
}

// leavesOut reports whether an archive's entry stays out, and notes it for the user if so.
func (u *upload) leavesOut(name string, isDir bool) bool {
	// An archive does not say where it was made. The top of the checkout is the likely place.
	if !u.filter.Excludes(name, isDir) && !u.isHiddenEnvFile(u.checkout, name) {
		return false
	}
	if gitDir := fsutil.GitPrefix(name); gitDir == "" || gitDir == name { // A git directory is listed only once.
		u.leftOut = append(u.leftOut, name)
	}
	return true
}

func (u *upload) count(header *tar.Header) error {
	if header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader {
		u.copied.Files++
		u.copied.Bytes += header.Size
	}
	return u.checkLimits()
}

func (u *upload) checkLimits() error {
	if u.copied.Files > transfer.MaxEntries || u.copied.Bytes > transfer.MaxBytes {
		return fmt.Errorf("stdin is over the limit of %d files or %d GiB", transfer.MaxEntries, transfer.MaxBytes>>30)
	}
	return nil
}

func copyEntry(header *tar.Header, content io.Reader, to *tar.Writer) error {
	if header.Typeflag == tar.TypeGNUSparse { // The reader has filled in the holes.
		header.Typeflag = tar.TypeReg
	}
	header.Format = tar.FormatPAX
	if err := to.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(to, content, header.Size)
	return err
}

// archiveStream writes a stream as one file of an archive. It stores the stream in scratchDir first, because an archive
// gives a file's size before its content.
func (u *upload) archiveStream(stream io.Reader, scratchDir string, header tar.Header, to *tar.Writer) error {
	stored, err := fsutil.NewScratch(scratchDir)
	if err != nil {
		return err
	}
	defer stored.Discard()
	header.Size, err = io.Copy(stored, io.LimitReader(stream, transfer.MaxBytes+1))
	if err != nil {
		return err
	}
	if err := u.count(&header); err != nil {
		return err
	}
	header.ModTime = time.Now()
	if err := to.WriteHeader(&header); err != nil {
		return err
	}
	_, err = io.Copy(to, io.NewSectionReader(stored, 0, header.Size))
	return err
}
