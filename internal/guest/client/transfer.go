package client

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"parallel-cc/internal/tunnel"
)

// Upload streams a tar archive into dir, which is made if it is missing. The
// files belong to the sandbox's user.
func (s *Sandbox) Upload(ctx context.Context, dir string, archive io.Reader) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Upload: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   archive,
	})
}

// UploadOwned is Upload that keeps the archive's owners, in a sandbox that runs as root.
func (s *Sandbox) UploadOwned(ctx context.Context, dir string, archive io.Reader) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Upload: &tunnel.Transfer{Path: tunnel.Raw(dir), KeepOwners: true}},
		input:   archive,
	})
}

// Swap takes steps below dir, as tunnel.Swap describes.
func (s *Sandbox) Swap(ctx context.Context, dir, staging string, steps []tunnel.Step) error {
	var frames bytes.Buffer
	for _, step := range steps {
		if err := tunnel.WriteFrame(&frames, step, tunnel.MaxFrame); err != nil {
			return err
		}
	}
	return s.carryOut(ctx, exchange{request: tunnel.Request{Swap: &tunnel.Swap{Dir: tunnel.Raw(dir), Staging: tunnel.Raw(staging), Steps: len(steps)}}, input: &frames})
}

// Remove deletes names below dir, with all that is in them.
func (s *Sandbox) Remove(ctx context.Context, dir string, names []string) error {
	return s.carryOut(ctx, exchange{request: tunnel.Request{Remove: &tunnel.Transfer{Path: tunnel.Raw(dir)}}, input: nameList(names)})
}

func nameList(names []string) io.Reader {
	var list strings.Builder
	for _, name := range names {
		list.WriteString(name + "\x00")
	}
	return strings.NewReader(list.String())
}

// File is a small file to put into a sandbox. A name that ends in a slash is a directory.
type File struct{ Name, Content string }

// Put is Upload for files that are in memory. Only the sandbox's user can read them.
func (s *Sandbox) Put(ctx context.Context, dir string, files ...File) error {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	var errs []error
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o600, Size: int64(len(file.Content)), ModTime: time.Now()}
		if strings.HasSuffix(file.Name, "/") {
			header.Typeflag, header.Mode = tar.TypeDir, 0o700
		}
		errs = append(errs, archive.WriteHeader(header))
		_, err := io.WriteString(archive, file.Content)
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close())...); err != nil {
		return err
	}
	return s.Upload(ctx, dir, &content)
}

// Get returns the content of a regular file of at most limit bytes. It is untrusted.
func (s *Sandbox) Get(ctx context.Context, path string, limit int64) ([]byte, error) {
	const framing = 8 << 10
	var content bytes.Buffer
	if err := s.Download(ctx, path, LimitWriter(&content, limit+framing)); err != nil {
		return nil, err
	}
	archive := tar.NewReader(&content)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(archive, limit))
}

// Download streams a file or directory out as a tar archive, whose entries
// start with the base name of path. The archive is untrusted.
func (s *Sandbox) Download(ctx context.Context, path string, archive io.Writer) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Download: &tunnel.Transfer{Path: tunnel.Raw(path)}},
		outputs: []io.Writer{archive},
	})
}

// Fetch streams the named files and links below dir out as a tar archive,
// which is untrusted.
func (s *Sandbox) Fetch(ctx context.Context, dir string, names []string, archive io.Writer) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{Fetch: &tunnel.Transfer{Path: tunnel.Raw(dir)}},
		input:   nameList(names),
		outputs: []io.Writer{archive},
	})
}

// List streams out a frame of tunnel.Entry for all that is below dir, but for
// the paths in skip. The listing is untrusted.
func (s *Sandbox) List(ctx context.Context, dir string, skip []string, listing io.Writer) error {
	return s.carryOut(ctx, exchange{
		request: tunnel.Request{List: &tunnel.Transfer{Path: tunnel.Raw(dir), Skip: tunnel.Convert[tunnel.Raw](skip)}},
		outputs: []io.Writer{listing},
	})
}
