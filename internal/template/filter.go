package template

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"parallel-cc/internal/guest/client"
)

const (
	// maxEntries and maxBytes limit all the archives of one capture together.
	maxEntries = 2_000_000
	maxBytes   = 32 << 30
	// maxSearchedBytes is how much of each file is searched for secrets.
	maxSearchedBytes = 16 << 20

	archiveBufferSize = 256 << 10
)

// destination says where an archive entry goes in the image.
type destination struct {
	// skip means that the entry is dropped.
	skip bool
	// path is the absolute path that the file has in the captured sandbox.
	path string
	// seed is where the file is stored if a mount will hide path. Otherwise it is empty.
	seed string
	// seedOnly means that the image gets the file at seed, but not also at path.
	seedOnly bool
}

// destinationFunc returns the destination of an archive entry, and reports whether the entry was requested at all.
type destinationFunc func(entryName string) (to destination, requested bool)

// archiveFilter checks and rewrites the tar archives of one capture.
type archiveFilter struct {
	credentials credentialRules

	entries int
	bytes   int64
	// leftOut holds the paths of the credential files that were dropped, and that the user should be told about.
	leftOut []string
}

// copy streams the archive that download writes through the filter, and unpacks the result in a sandbox.
func (f *archiveFilter) copy(
	ctx context.Context, to *client.Client, download func(io.Writer) error, destinationOf destinationFunc,
) error {
	rawReader, rawWriter := io.Pipe()
	filteredReader, filteredWriter := io.Pipe()

	// This goroutine ends with the download, or at its next write after rawReader is closed.
	go func() {
		err := download(rawWriter)
		_ = rawWriter.CloseWithError(err)
	}()
	filterDone := make(chan error, 1)
	go func() {
		err := f.filter(rawReader, filteredWriter, destinationOf)
		_ = rawReader.Close()
		_ = filteredWriter.CloseWithError(err)
		filterDone <- err
	}()

	uploadErr := to.UploadOwned(ctx, "/", filteredReader)
	_ = filteredReader.Close()
	// A failure of the filter also fails the upload. But a closed pipe means that the upload ended first.
	if err := <-filterDone; err != nil && !errors.Is(err, io.ErrClosedPipe) {
		return err
	}
	return uploadErr
}

func (f *archiveFilter) filter(r io.Reader, w io.Writer, destinationOf destinationFunc) error {
	in := tar.NewReader(bufio.NewReaderSize(r, archiveBufferSize))
	buffered := bufio.NewWriterSize(w, archiveBufferSize)
	out := tar.NewWriter(buffered)
	for {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			// The download can still fail after the end of the archive. The output is completed either way.
			_, err = io.Copy(io.Discard, r)
			return errors.Join(err, out.Close(), buffered.Flush())
		}
		if err != nil {
			return err
		}
		to, requested := destinationOf(path.Clean(entry.Name))
		if !requested || !slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink}, entry.Typeflag) {
			return fmt.Errorf("the sandbox sent an unexpected file: %.200q", entry.Name)
		}
		if err := f.count(entry); err != nil {
			return err
		}
		if to.skip || IsUnfit(to.path) {
			continue
		}
		if err := f.copyUnlessCredentials(out, entry, in, to); err != nil {
			return err
		}
	}
}

// count adds an entry to the totals, and enforces their limits.
func (f *archiveFilter) count(entry *tar.Header) error {
	f.entries++
	f.bytes += entry.Size
	// The entry's own size is checked too, because a huge size would overflow the total.
	if f.entries > maxEntries || entry.Size > maxBytes || f.bytes > maxBytes {
		return fmt.Errorf("the capture is over the limit of %d files or %d GiB", maxEntries, maxBytes>>30)
	}
	return nil
}

func (f *archiveFilter) copyUnlessCredentials(
	out *tar.Writer, entry *tar.Header, content io.Reader, to destination,
) error {
	head, err := io.ReadAll(io.LimitReader(content, maxSearchedBytes))
	if err != nil {
		return err
	}
	action := f.credentials.actionFor(to.path, head)
	if action == keepFile {
		return writeEntry(out, entry, io.MultiReader(bytes.NewReader(head), content), to)
	}
	if action == dropAndReport && entry.Typeflag != tar.TypeDir {
		f.leftOut = append(f.leftOut, to.path)
	}
	return nil
}

// writeEntry writes a file to the archive at its seed, at its own path, or at both.
func writeEntry(out *tar.Writer, entry *tar.Header, content io.Reader, to destination) error {
	header := imageHeader(entry, to)
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.Copy(out, content); err != nil {
		return err
	}
	if to.seed == "" || to.seedOnly {
		return nil
	}

	// The file gets its own path too, for anyone who runs the image without this program.
	if header.Typeflag == tar.TypeReg {
		header.Typeflag = tar.TypeLink
		header.Linkname = header.Name
		header.Size = 0
	}
	header.Name = to.path[1:]
	return out.WriteHeader(header)
}

// imageHeader builds the header for the image out of only the harmless fields of an untrusted header.
func imageHeader(entry *tar.Header, to destination) *tar.Header {
	const permissionsAndStickyBit = 0o1777
	header := &tar.Header{
		Typeflag: entry.Typeflag,
		Name:     to.path[1:],
		Linkname: entry.Linkname,
		Size:     entry.Size,
		Mode:     entry.Mode & permissionsAndStickyBit,
		Uid:      entry.Uid,
		Gid:      entry.Gid,
		ModTime:  entry.ModTime,
		Format:   tar.FormatPAX,
	}
	if to.seed != "" {
		header.Name = to.seed[1:]
	}
	// The image may be run as a different user from the owner of the captured sandbox's files.
	if to.seed != "" || entry.Uid != 0 {
		header.Mode = readableByAll(header.Mode)
	}
	return header
}

// readableByAll lets every user read a file, and also execute the file if its owner can.
func readableByAll(mode int64) int64 {
	if mode&0o100 != 0 {
		return mode | 0o555
	}
	return mode | 0o444
}
