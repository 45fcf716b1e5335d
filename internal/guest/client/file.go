package client

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"strings"
	"time"
)

// File is a small file to put into a sandbox. A name that ends in a slash is a directory.
type File struct {
	Name, Content string
	Executable    bool
}

// Put creates files in dir, which is created if it is missing. Only the sandbox's user can read them.
func (c *Client) Put(ctx context.Context, dir string, files ...File) error {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, file := range files {
		if err := file.writeTo(archive); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return c.Upload(ctx, dir, &content)
}

func (f File) writeTo(archive *tar.Writer) error {
	header := &tar.Header{Name: f.Name, Mode: 0o600, Size: int64(len(f.Content)), ModTime: time.Now()}
	if f.Executable {
		header.Mode = 0o700
	}
	if strings.HasSuffix(f.Name, "/") {
		header.Typeflag = tar.TypeDir
		header.Mode = 0o700
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.WriteString(archive, f.Content)
	return err
}

// Get returns the content of a regular file of at most limit bytes. The content is untrusted.
func (c *Client) Get(ctx context.Context, path string, limit int64) ([]byte, error) {
	const tarOverhead = 8 << 10
	var content bytes.Buffer
	if err := c.Download(ctx, path, LimitWriter(&content, limit+tarOverhead)); err != nil {
		return nil, err
	}
	archive := tar.NewReader(&content)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(archive, limit))
}
